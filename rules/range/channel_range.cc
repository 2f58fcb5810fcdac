#include <algorithm>
#include <cmath>

#include "lint/context.h"
#include "lint/producer.h"
#include "ops/table.h"
#include "rewrite/channel_classes.h"
#include "rewrite/constant_values.h"
#include "rules/support/operators.h"
#include "rules/support/suspects.h"

namespace tqlint::channel_range_rule {
namespace {

/// Channels are starved under this many levels, on an average that weighs each as its reader does.
/// In a small model, one channel 16 times as wide as the others left 23.3 dB, and 64 times left 11.2 dB.
constexpr double least_levels = 32;

struct CoarseInput {
  Place reader;
  Place tensor;
  double levels = 0;
  Range key_channel;  ///< Of those that are starved, the one whose rounding costs the reader the most.
};

/// The sum of the squares of the weights that each input channel meets. All three layers keep it last.
std::vector<double> reliance_of(const Subgraph& graph, const Operator& op, size_t channels) {
  const bool has_weights = layer_inputs_of(op) != nullptr && layer_inputs_of(op)->data == 0;
  const std::span<const float> weights =
      has_weights ? constant_floats(graph, op.input(1)) : std::span<const float>();
  if (weights.empty() || graph.tensors[op.input(1)].shape.empty() || channels < 2) {
    return {};
  }
  const size_t row = graph.tensors[op.input(1)].shape.back();
  if (op.code == OpCode::DEPTHWISE_CONV_2D ? row % channels != 0 : row != channels) {
    return {};
  }
  std::vector<double> columns(row);
  for (size_t start = 0; start < weights.size(); start += row) {
    for (size_t column = 0; column < row; ++column) {
      columns[column] += double{weights[start + column]} * weights[start + column];
    }
  }
  std::vector<double> reliance(channels);
  for (size_t column = 0; column < row; ++column) {
    reliance[column / (row / channels)] += columns[column];
  }
  return reliance;
}

std::optional<CoarseInput> starved_input(const Model& model, const Steps& steps, Place reader) {
  const Place tensor{reader.subgraph, model.op(reader).input(0)};
  if (!steps.can_be_blamed(tensor)) {
    return std::nullopt;
  }
  const std::span<const Range> channels = steps.values(tensor).channels();
  const auto is_coarse = [&](Range channel) {
    const double levels = steps.levels(tensor, channel);
    return levels > 0 && levels < least_levels;
  };
  if (std::ranges::none_of(channels, is_coarse)) {
    return std::nullopt;  // Then there is no need to read the weights.
  }
  std::vector<double> reliance =
      reliance_of(model.subgraphs[reader.subgraph], model.op(reader), channels.size());
  double signal = 0;
  double noise = 0;
  double most_levels = 0;
  for (size_t i = 0; i < reliance.size(); ++i) {
    const double levels = steps.levels(tensor, channels[i]);
    reliance[i] = levels > 0 ? reliance[i] : 0;  // A channel that never varies has nothing to lose.
    signal += reliance[i] * levels * levels;
    noise += reliance[i];
    reliance[i] = levels < least_levels ? reliance[i] : 0;
    most_levels = std::max(most_levels, levels);
  }
  const double levels = noise > 0 ? std::sqrt(signal / noise) : least_levels;
  // Where no channel fills the range, the fault is the range's and not that of their unevenness.
  if (!(levels < least_levels) || most_levels < 2 * least_levels) {
    return std::nullopt;
  }
  return CoarseInput{reader, tensor, levels, channels[std::ranges::max_element(reliance) - reliance.begin()]};
}

std::vector<Finding> check(const Measured& stage, const Steps& steps) {
  const Model& model = stage.prepared;
  std::vector<CoarseInput> found;
  std::set<Place> tensors;
  for (const Place place : operator_places(model)) {
    if (const std::optional<CoarseInput> starved = starved_input(model, steps, place)) {
      found.push_back(*starved);
      tensors.insert(starved->tensor);
    }
  }
  if (found.empty()) {
    return {};
  }

  const CoarseInput& worst = *std::ranges::min_element(found, {}, &CoarseInput::levels);
  Finding finding = suspect(stage, worst.reader, {.tensors = {tensors.begin(), tensors.end()}});
  finding.location.tensor = model.tensor(worst.tensor).origin;
  finding.message = fmt::format("the input channels of {}{} differ widely in range but share one scale",
                                quoted_layer(model, worst.reader), and_more(tensors.size(), "layer"));
  finding.detail = fmt::format(": the tensor spans {}, so an important channel that spans {} gets {}",
                               range_text(steps.values(worst.tensor).range()), range_text(worst.key_channel),
                               levels_text(steps.levels(worst.tensor, worst.key_channel)));
  finding.help =
      "Apply cross-layer equalization: scale each channel in the layer that produces it, and the next "
      "layer's weights by the inverse. That needs a ReLU or no activation between the two. Otherwise keep "
      "the tensor in int16.";
  return {finding};
}

/// It goes by how many of the tensors have a channel that can be scaled with no change to the float model.
void advise_fix(const Stages& stages, Finding& finding) {
  const Measured& stage = *stages.as<Measured>();
  const std::vector<Place>& tensors = finding.suspects.tensors;
  PerTensor<ChannelStatistics> seen(stage.prepared);
  for (const Place tensor : tensor_places(stage.prepared)) {
    for (const Range channel : stage.profile->tensors[tensor].channels()) {
      seen[tensor].high.push_back(std::max(channel.high, 0.0F));
    }
  }
  size_t scalable = 0;
  for (int subgraph = 0; subgraph < std::ssize(stage.prepared.subgraphs); ++subgraph) {
    const ChannelClasses classes =
        channel_classes(stage.prepared.subgraphs[subgraph], seen.of_subgraph(subgraph));
    const auto can_grow = [&](int member) { return classes.limits[member] > 1; };
    scalable += std::ranges::count_if(tensors, [&](Place tensor) {
      return tensor.subgraph == subgraph && std::ranges::any_of(classes.of_tensor[tensor.index], can_grow);
    });
  }
  finding.fixable = scalable == tensors.size();
  if (!finding.fixable && scalable > 0) {
    finding.help +=
        fmt::format("\nTry --fix, which can equalize {} of these {} tensors.", scalable, tensors.size());
  }
}

}  // namespace

Rule rule() {
  return {
      .id = "channel-range",
      .summary = "The channels of one tensor differ widely in range",
      .page =
          {.detects = "In a damaged model, the input of a convolution or dense layer whose widest channel "
                      "gets 64 quantization levels or more, while the average channel gets fewer than 32. "
                      "The average is weighted by the layer's weights. It is reported only if rounding these "
                      "tensors alone damages an output. The limits only choose what is tested, and are set "
                      "early: in a small model, one channel 16 times as wide as the others left 23.3 dB, and "
                      "64 times left 11.2 dB.",
           .hurts =
               "Weights have a scale for each channel, but an activation has only one. A channel with a "
               "small range gets few levels, and the large weights that read it amplify its rounding error.",
           .example =
               "Batch normalization whose learned gains differ a hundredfold, folded into a convolution.",
           .remedy = "Run `--fix`, which applies cross-layer equalization where the operators between the "
                     "two layers permit it. Otherwise keep the tensor in int16."},
      .superseded_by = {error_at_its_tensors},
      .checks = {damage_check(check)},
      .advise_fix = advise_fix,
  };
}

}  // namespace tqlint::channel_range_rule
