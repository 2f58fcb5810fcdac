#include "measure/parts.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/core.h>

#include "base/text.h"
#include "dataset/spread.h"
#include "model/layer_name.h"
#include "model/links.h"
#include "model/options.h"
#include "ops/table.h"
#include "quantize/channels.h"
#include "rewrite/mask_constant.h"

namespace tqlint {
namespace {

/// More pieces than these may be the steps of a sequence, so they are parts only where their sizes differ.
constexpr size_t most_joined_parts = 16;
constexpr size_t most_columns = 256;
constexpr int deepest_nesting = 32;

/// So many elements show as well as all of them how much they change between samples.
constexpr size_t most_summed_elements = 8192;

/// Columns are different parts where their sizes or their spreads, put in order, leap by this factor.
constexpr double least_size_ratio = 8;

/// A part's elements have offsets of their own where those make up more of its variance than this.
constexpr double most_in_offsets = 0.75;

/// Offsets may be what is wanted, as an autoencoder's mean spectrum is. They only hide ruin if the noise is
/// over this share of what changes about them, which is 9 dB.
constexpr double most_noise_share = 1.0 / 8;

/// Values are those of a mask if they are this many times as large as the others, which leaves those no
/// levels.
constexpr double least_mask_ratio = 100;

Deviation deviation_at(double real, double found) {
  return {.signal = real * real, .noise = (real - found) * (real - found), .sum = real, .count = 1};
}

/// A mask may fall on other elements in each sample, and so in no column of its own.
bool has_masks(const OutputMeasurement& sums) {
  const auto mean_square = [](const Deviation& values) {
    return values.signal / static_cast<double>(values.count);
  };
  return sums.masked.count > 0 && sums.unmasked.varies() &&
         mean_square(sums.masked) >= least_mask_ratio * least_mask_ratio * mean_square(sums.unmasked);
}

std::vector<int> transposed(const std::vector<int>& labels, const Shape& shape,
                            const std::vector<int64_t>& order) {
  const int64_t rank = std::ssize(shape);
  std::vector<size_t> sources{0};
  for (const int64_t stored : order) {
    const size_t axis = (stored + rank) % rank;
    const size_t stride = element_count(std::span(shape).subspan(axis + 1));
    std::vector<size_t> finer;
    for (const size_t source : sources) {
      for (int i = 0; i < shape[axis]; ++i) {
        finer.push_back(source + (i * stride));
      }
    }
    sources = std::move(finer);
  }
  std::vector<int> result(sources.size());
  std::ranges::transform(sources, result.begin(), [&](size_t source) { return labels[source]; });
  return result;
}

/// Follows the elements of an output back through joins and changes of layout. Having inferred an operator's
/// shapes, the runtime has checked its axes.
class SourceTracer {
 public:
  SourceTracer(const Subgraph& graph, const KnownValues& known)
      : graph_(graph), links_(links_of(graph)), known_(known) {}

  /// The operators that compute the parts; `absent` for an input of the model.
  const std::vector<int>& sources() const { return sources_; }

  /// For each element, its position among the sources.
  std::vector<int> labels_of(int tensor, int depth = 0) {
    const size_t count = known_[tensor].value_or(Value{}).count();
    const int producer = links_.producer[tensor];
    if (graph_.tensors[tensor].is_constant()) {
      return std::vector<int>(count, absent);
    }
    if (producer != absent && depth < deepest_nesting && sources_.size() <= most_joined_parts) {
      if (std::vector<int> labels = look_through(graph_.operators[producer], depth + 1); !labels.empty()) {
        return labels;
      }
    }
    sources_.push_back(producer);
    return std::vector<int>(count, static_cast<int>(sources_.size()) - 1);
  }

 private:
  std::vector<int> look_through(const Operator& op, int depth) {
    if (!std::ranges::all_of(op.inputs, [&](int input) { return input != absent && known_[input]; })) {
      return {};
    }
    const auto inferred = [&](int tensor) { return known_[tensor].value_or(Value{}); };
    if (is_a(op, Category::reshape)) {
      return labels_of(op.inputs.front(), depth);
    }
    if (op.code == OpCode::TRANSPOSE && inferred(op.inputs[1]).data != nullptr) {
      return transposed(labels_of(op.inputs[0], depth), inferred(op.inputs[0]).shape,
                        integers_of(inferred(op.inputs[1])));
    }
    if (op.code != OpCode::CONCATENATION && op.code != OpCode::PACK) {
      return {};
    }
    const Shape shape = inferred(op.outputs.front()).shape;
    const int axis = op.code == OpCode::PACK ? options_of<schema::PackOptionsT>(op).axis
                                             : options_of<schema::ConcatenationOptionsT>(op).axis;
    const size_t repeats =
        shape.empty() ? 0
                      : channels_of(shape, axis < 0 ? axis + static_cast<int>(shape.size()) : axis).repeats;
    std::vector<std::vector<int>> operands;
    for (const int input : op.inputs) {
      operands.push_back(labels_of(input, depth));
    }
    std::vector<int> labels;
    for (size_t repeat = 0; repeat < repeats; ++repeat) {
      for (const std::span<const int> operand : operands) {
        const std::span<const int> run =
            operand.subspan(repeat * (operand.size() / repeats), operand.size() / repeats);
        labels.insert(labels.end(), run.begin(), run.end());
      }
    }
    return labels;
  }

  const Subgraph& graph_;
  Links links_;
  const KnownValues& known_;
  std::vector<int> sources_;
};

std::string source_name(const Subgraph& graph, int source) {
  constexpr size_t longest = 100;
  if (source == absent) {
    return "the part that repeats an input";
  }
  const Operator& op = graph.operators[source];
  return fmt::format("the part that comes from the {} of '{}'", printable(name_of(op)),
                     shortened(printable(layer_name(graph, op)), longest));
}

/// "column 3", "columns 0 to 3 and 7".
std::string columns_name(std::string_view noun, std::vector<size_t> columns) {
  std::ranges::sort(columns);
  std::vector<std::string> spans;
  for (size_t first = 0, last = 0; first < columns.size(); first = ++last) {
    while (last + 1 < columns.size() && columns[last + 1] == columns[last] + 1) {
      ++last;
    }
    spans.push_back(first == last ? std::to_string(columns[first])
                                  : fmt::format("{} to {}", columns[first], columns[last]));
  }
  constexpr size_t most_spans = 4;
  if (spans.size() > most_spans) {
    spans.resize(most_spans);
    spans.back() = "others";
  }
  return fmt::format("{}{} {}", noun, columns.size() == 1 ? "" : "s", listed(spans));
}

/// A column, a joined tensor or several of them.
struct Piece {
  Deviation deviation;
  double within = 0;  ///< The sum of the squares about each element's own mean; 0 if those are not known.
  std::vector<size_t> members;
};

using Pieces = std::vector<Piece>;

/// Divides each group where `energy`, put in order, leaps.
template <class Energy>
std::vector<Pieces> divided(std::vector<Pieces> groups, Energy energy) {
  std::vector<Pieces> finer;
  for (Pieces& group : groups) {
    std::ranges::stable_sort(group, {}, energy);
    for (size_t i = 0; i < group.size(); ++i) {
      const double before = i == 0 ? 0 : energy(group[i - 1]);
      if (i == 0 || (before > 0 && energy(group[i]) >= least_size_ratio * least_size_ratio * before)) {
        finer.emplace_back();
      }
      finer.back().push_back(group[i]);
    }
  }
  return finer;
}

/// Joins those of like size and spread.
Pieces gathered(Pieces pieces) {
  std::erase_if(pieces, [](const Piece& piece) { return !piece.deviation.varies(); });
  const std::vector<Pieces> by_size =
      divided({std::move(pieces)}, [](const Piece& piece) { return piece.deviation.signal; });
  Pieces joined;
  for (const Pieces& group : divided(by_size, [](const Piece& piece) { return piece.within; })) {
    Piece& all = joined.emplace_back();
    for (const Piece& piece : group) {
      all.deviation += piece.deviation;
      all.within += piece.within;
      all.members.push_back(piece.members.front());
    }
  }
  return joined;
}

/// `rest` is the sum of the squares that is left without them.
bool is_mostly_offsets(const Deviation& whole, double rest) {
  return whole.varies() && rest < (1 - most_in_offsets) * whole.variation();
}

/// `piece_of` says which piece each element is in; if it is empty, all are in the first.
void set_within(const OutputMeasurement& sums, std::span<const int> piece_of, Pieces& pieces) {
  std::vector<double> variances(pieces.size());
  std::vector<double> elements(pieces.size());
  const auto samples = static_cast<double>(sums.samples);
  for (size_t i = 0; i < sums.element_sums.size(); ++i) {
    const int piece =
        piece_of.empty() ? 0 : piece_of[spread_index(i, sums.element_sums.size(), piece_of.size())];
    if (piece != absent) {
      const auto [values, squares] = sums.element_sums[i];
      const Deviation element{.signal = squares, .sum = values, .count = sums.samples};
      variances[piece] += element.varies() ? element.variation() / (samples - 1) : 0;
      ++elements[piece];
    }
  }
  for (size_t i = 0; i < pieces.size(); ++i) {
    const Deviation& deviation = pieces[i].deviation;
    const auto count = static_cast<double>(deviation.count);
    const double within = variances[i] / std::max(elements[i], 1.0) * count;
    // Beside a mask's huge constant, any change would seem to be the rounding of floats.
    pieces[i].within = within > least_variation * std::min(deviation.signal, count) ? within : 0;
  }
}

}  // namespace

std::vector<ElementSums> element_sums_of(std::span<const float> expected) {
  std::vector<ElementSums> sums(std::min(expected.size(), most_summed_elements));
  for (size_t i = 0; i < sums.size(); ++i) {
    const double value = expected[spread_index(i, sums.size(), expected.size())];
    sums[i] = {value, value * value};
  }
  return sums;
}

void measure_masks(std::span<const float> expected, std::span<const float> found, OutputMeasurement& sample) {
  const auto is_masked = [](float value) { return value <= -least_huge_mask; };
  if (std::ranges::none_of(expected, is_masked)) {
    sample.unmasked = sample.deviation;
    return;
  }
  for (size_t i = 0; i < expected.size(); ++i) {
    (is_masked(expected[i]) ? sample.masked : sample.unmasked) += deviation_at(expected[i], found[i]);
  }
}

Partition::Partition(const Model& model, Place output, const KnownValues& known) {
  const Subgraph& graph = model.subgraphs[output.subgraph];
  const std::optional<Value>& inferred = known[output.index];
  if (!inferred || inferred->shape.empty() || model.tensor(output).type != TensorType::FLOAT32) {
    return;
  }
  SourceTracer tracer(graph, known);
  std::vector<int> labels = tracer.labels_of(output.index);
  const std::vector<int>& sources = tracer.sources();
  if (sources.size() > 1) {
    part_of_ = std::move(labels);
    for (const int source : sources) {
      names_.push_back(source_name(graph, source));
    }
    return;
  }

  // A rare class has small probabilities, but they are in the same unit as the others'.
  const bool has_one_unit =
      sources.size() != 1 || sources.front() == absent ||
      definition_of(graph.operators[sources.front()]).quantization.form == IntegerForm::fixed_output;
  const size_t columns = inferred->shape.back();
  if (!has_one_unit && columns > 1 && columns <= most_columns) {
    has_columns_ = true;
    names_.resize(columns);
    part_of_.resize(inferred->count());
    for (size_t i = 0; i < part_of_.size(); ++i) {
      part_of_[i] = static_cast<int>(i % columns);
    }
  }
}

std::vector<PartMeasurement> Partition::measure(std::span<const float> expected,
                                                std::span<const float> found) const {
  if (expected.size() != part_of_.size() || found.size() != part_of_.size()) {
    return {};
  }
  std::vector<PartMeasurement> parts(names_.size());
  for (size_t i = 0; i < part_of_.size(); ++i) {
    if (part_of_[i] != absent) {
      parts[part_of_[i]].deviation += deviation_at(expected[i], found[i]);
    }
  }
  return parts;
}

std::vector<PartMeasurement> Partition::finish(const OutputMeasurement& sums) const {
  Pieces pieces;
  for (const PartMeasurement& part : sums.parts) {
    pieces.push_back({.deviation = part.deviation, .members = {pieces.size()}});
  }
  const bool is_divided = !pieces.empty();
  if (!is_divided) {
    pieces.push_back({sums.deviation});
  }
  // The elements have means only if every sample gave as many.
  if (sums.samples > 1 && sums.most_elements * sums.samples == sums.deviation.count &&
      (!is_divided || sums.most_elements == part_of_.size())) {
    set_within(sums, is_divided ? std::span(part_of_) : std::span<const int>(), pieces);
  }
  const bool is_gathered = has_columns_ || pieces.size() > most_joined_parts;
  if (is_divided && is_gathered) {
    pieces = gathered(std::move(pieces));
  }

  std::vector<PartMeasurement> parts;
  // Gathering leaves out constant columns, whose offsets may be most of what the whole counts as signal.
  const bool is_whole = pieces.size() == 1 && (is_gathered || !is_divided) &&
                        !is_mostly_offsets(sums.deviation, pieces.front().deviation.variation());
  for (const auto& [deviation, within, members] : pieces) {
    std::string name;
    if (!is_whole) {
      name = is_gathered ? columns_name(has_columns_ ? "column" : "joined tensor", members)
                         : names_[members.front()];
    }
    if (within > 0 && is_mostly_offsets(deviation, within) && deviation.noise > most_noise_share * within) {
      parts.push_back({fmt::format("what changes between samples{}", is_whole ? "" : " in " + name),
                       {.signal = within, .noise = deviation.noise, .count = deviation.count}});
    } else if (!is_whole && deviation.varies()) {
      parts.push_back({name, deviation});
    }
  }
  if (has_masks(sums)) {
    parts.push_back({"the values that are not masked", sums.unmasked});
  }
  return parts;
}

}  // namespace tqlint
