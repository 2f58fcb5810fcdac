#include "rules/graph/fixed_sizes.h"

#include <algorithm>
#include <set>

#include "lint/producer.h"
#include "model/origins.h"
#include "model/quantized.h"
#include "rules/support/micro_findings.h"
#include "rules/support/operators.h"
#include "target/device_types.h"

namespace tqlint {
namespace {

/// The first operator whose result does not have the shape that the file stores for it, and how they differ.
std::optional<Finding> wrong_stored_shape(const Imported& stage) {
  const Model& model = stage.model;
  const auto blaming = [&](Place op, const std::string& what) {
    return Finding{.message = fmt::format("TFLite Micro uses the shapes that the file stores, and {} {}",
                                          operator_text(model, op), what),
                   .help = fix_sizes_help(model),
                   .location = {.op = op},
                   .superseded_by = errors_about_sizes()};
  };
  const std::set<Place> unfolded = operator_origins(stage.unpacked);
  const bool is_quantized = first_quantized_operator(model).exists();
  for (const Place op : operator_places(model)) {
    if (!is_quantized && !unfolded.contains(op)) {
      continue;
    }
    for (const int output : model.op(op).outputs) {
      const Place tensor{op.subgraph, output};
      if (output == absent || !stage.shapes.shapes[tensor]) {
        continue;
      }
      const Shape& stored = model.tensor(tensor).shape;
      const Shape& actual = *stage.shapes.shapes[tensor];
      if (stored == actual || (checked_element_count(stored) == 1 && checked_element_count(actual) == 1)) {
        continue;
      }
      return stage.shapes.open_size != 0
                 ? blaming(op, fmt::format("is stored as {}, for an input that is too small to run",
                                           to_string(stored)))
                 : blaming(op,
                           fmt::format("gives {} where {} is stored", to_string(actual), to_string(stored)));
    }
  }
  return std::nullopt;
}

void weigh(const Imported& stage, Finding& finding) {
  const Target target = stage.config.device.target;
  const bool is_computed = !finding.covers.empty();
  if (stops_micro(stage, finding.covers, MicroGap::Kind::computed)) {
    finding.severity = Severity::error;
    finding.detail += ". TFLite Micro needs a constant there";
  } else if (is_computed && traits_of(target).refuses_computed_shapes) {
    finding.severity = Severity::error;
    finding.detail += ". The Edge TPU compiler refuses such a model";
  } else if (!is_computed || traits_of(target).accelerator) {
    finding.severity = std::max(finding.severity, Severity::warning);
  }
}

}  // namespace

std::vector<Finding> weighed_for_target(const Imported& stage, std::vector<Finding> findings) {
  const Target target = stage.config.device.target;
  if (!traits_of(target).needs_fixed_shapes) {
    return findings;
  }
  for (Finding& finding : findings) {
    weigh(stage, finding);
  }
  if (!traits_of(target).runs_micro ||
      std::ranges::count(findings, Severity::error, &Finding::severity) > 0) {
    return findings;
  }
  const std::optional<Finding> wrong = wrong_stored_shape(stage);
  if (wrong && findings.empty()) {
    findings.push_back(*wrong);
  } else if (wrong) {
    findings.back().severity = Severity::error;
    findings.back().detail += ". " + wrong->full_message();
  }
  return findings;
}

}  // namespace tqlint
