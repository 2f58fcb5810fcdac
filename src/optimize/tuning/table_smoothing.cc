#include "optimize/tuning/table_smoothing.h"

#include <algorithm>

#include "base/text.h"
#include "model/options.h"
#include "optimize/tuning/equalize.h"
#include "quantize/weight_formats.h"
#include "rewrite/channel_statistics.h"
#include "rewrite/editor.h"

namespace tqlint {
namespace {

/// Lower peaks are what chance gives any table.
constexpr float least_column_peak = 2;

/// A lookup, and the table that only it reads.
struct TableLookup {
  Place op;
  int table = absent;
};

std::vector<TableLookup> dynamic_lookups(const Candidate& candidate) {
  const Precisions precisions = choose_precisions(candidate.model, candidate.config);
  std::vector<TableLookup> lookups;
  for (const Place op : operator_places(candidate.model)) {
    const Subgraph& graph = candidate.model.subgraphs[op.subgraph];
    if (!precisions[op.subgraph][op.index].scheme.is_dynamic()) {
      continue;
    }
    const Operator written = dynamic_form_of(graph, candidate.model.op(op)).op;
    if (written.code == OpCode::EMBEDDING_LOOKUP &&
        GraphView(graph).sole_reader(written.input(1)) != absent) {
      lookups.push_back({op, written.input(1)});
    }
  }
  return lookups;
}

/// The root of how far each column reaches in the rows that were looked up, against the median column. The
/// whole ratio would cost the other rows as much as it gains. None if no column stands out.
std::vector<float> column_factors(const ChannelStatistics& seen) {
  std::vector<float> peaks(seen.channels());
  for (size_t column = 0; column < peaks.size(); ++column) {
    peaks[column] = std::max(-seen.low[column], seen.high[column]);
  }
  std::vector<float> sorted = peaks;
  std::ranges::sort(sorted);
  const float median = sorted.empty() ? 0 : sorted[sorted.size() / 2];
  if (median <= 0 || sorted.back() < least_column_peak * median) {
    return {};
  }
  std::ranges::transform(peaks, peaks.begin(),
                         [&](float peak) { return std::sqrt(std::max(peak / median, 1.0F)); });
  return peaks;
}

void divide_columns(const TableLookup& lookup, std::vector<float> divisors, Candidate& candidate) {
  Editor edit(candidate.model, lookup.op.subgraph);
  std::vector<float> values(edit.floats(lookup.table).begin(), edit.floats(lookup.table).end());
  for (size_t start = 0; start < values.size(); start += divisors.size()) {
    for (size_t column = 0; column < divisors.size(); ++column) {
      values[start + column] /= divisors[column];
    }
  }
  Tensor table = edit.tensor(lookup.table);
  set_values(table, std::move(values));
  edit.change_tensor(lookup.table, std::move(table));

  const int output = edit.output(lookup.op.index);
  Operator& changed = edit.change(lookup.op.index);
  const int rows = edit.add_like(output, "smoothed");
  changed.outputs = {rows};
  const Shape shape{static_cast<int>(divisors.size())};
  const int factors = edit.add_floats(std::move(divisors), shape, "smoothing");
  set_options(edit.add(OpCode::MUL, {rows, factors}, {output}), schema::MulOptionsT());
  edit.commit();

  PerTensor<Range>& ranges = candidate.ranges.tensors;
  extend_ranges(candidate.model, ranges);
  ranges[{lookup.op.subgraph, rows}] = ranges[{lookup.op.subgraph, output}];
  Overrides moved{{{lookup.op.subgraph, lookup.op.index + 1}, float_scheme}};
  for (const auto& [op, scheme] : candidate.config.overrides) {
    const bool is_later = op.subgraph == lookup.op.subgraph && op.index > lookup.op.index;
    moved[{op.subgraph, op.index + (is_later ? 1 : 0)}] = scheme;
  }
  candidate.config.overrides = std::move(moved);
}

}  // namespace

Proposal table_smoothing(const Candidate& from, Fitting& fitting) {
  std::vector<TableLookup> lookups = dynamic_lookups(from);
  if (lookups.empty()) {
    return {};
  }
  const PerTensor<ChannelStatistics>& seen = fitting.statistics_of(from.model);
  Candidate trial = from;
  Fix fix{Fix::Kind::graph, "channel-range"};
  std::ranges::reverse(lookups);  // So that each MUL moves no lookup that is still to come.
  for (const TableLookup& lookup : lookups) {
    const Operator& op = from.model.op(lookup.op);
    if (std::vector<float> divisors = column_factors(seen[{lookup.op.subgraph, op.outputs.front()}]);
        !divisors.empty()) {
      divide_columns(lookup, std::move(divisors), trial);
      fix.operators.push_back(op.origin);
    }
  }
  if (fix.operators.empty()) {
    return {};
  }
  fix.message = fmt::format("Equalized the columns of {}, with a MUL after each.",
                            counted(fix.operators.size(), "embedding table"));
  return {{std::move(trial)}, std::move(fix)};
}

}  // namespace tqlint
