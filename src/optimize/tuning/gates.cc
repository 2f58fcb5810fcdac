#include "optimize/tuning/gates.h"

#include <algorithm>
#include <cmath>

#include "ops/support/fused_activation.h"
#include "optimize/layers.h"
#include "optimize/tuning/equalize.h"
#include "optimize/tuning/saturation.h"
#include "quantize/precision.h"
#include "rewrite/editor.h"

namespace tqlint {
namespace {

/// Another operator is worth it where the usual channel fills less than this share of its tensor's range.
constexpr float most_share_filled = 0.25;

bool is_uneven(const ChannelStatistics& seen) {
  std::vector<float> highs = seen.high;
  const auto median = highs.begin() + (std::ssize(highs) / 2);
  std::ranges::nth_element(highs, median);
  return *median < most_share_filled * seen.highest();
}

class GateSeparator {
 public:
  GateSeparator(Candidate& candidate, int subgraph)
      : edit_(candidate.model, subgraph), ranges_(candidate.ranges.tensors.of_subgraph(subgraph)) {}

  /// Returns the value under which the result is zero, if the layer has such an activation.
  std::optional<float> separate(const ScalableLayer& layer) {
    const int x = layer.output;
    if (const int op = edit_.sole_reader(x, {OpCode::HARD_SWISH}); op != absent) {
      // x * relu6(x + 3) / 6, with the layer giving a sixth of x.
      divide_output(layer, 6);
      edit_.replace(op);
      const int gate = add_gate(x, 6, 3, FusedActivation::RELU6, {0, 6});
      set_options(edit_.add(OpCode::MUL, {x, gate}, {edit_.output(op)}), schema::MulOptionsT());
      return -0.5F;
    }
    for (const int op : edit_.readers(x)) {
      if (edit_.op(op).code == OpCode::LOGISTIC && edit_.readers(x).size() == 2 && is_swish(edit_, op, x)) {
        edit_.replace(op);
        edit_.add(OpCode::LOGISTIC, {add_gate(x, 1, 0, FusedActivation::NONE, ranges_[x])},
                  {edit_.output(op)});
        return swish_floor;
      }
    }
    return std::nullopt;
  }

  void commit() { edit_.commit(); }

 private:
  void divide_output(const ScalableLayer& layer, float divisor) {
    const auto divided = [&](int constant) {
      Tensor tensor = edit_.tensor(constant);
      std::vector<float> values(edit_.floats(constant).begin(), edit_.floats(constant).end());
      std::ranges::for_each(values, [&](float& value) { value /= divisor; });
      set_values(tensor, std::move(values));
      return tensor;
    };
    edit_.change_tensor(layer.weights, divided(layer.weights));
    Operator& op = edit_.change(layer.op);
    if (layer.bias != absent) {
      std::ranges::replace(op.inputs, layer.bias, edit_.add_tensor(divided(layer.bias)));
    }
    ranges_[layer.output] = {ranges_[layer.output].low / divisor, ranges_[layer.output].high / divisor};
  }

  int add_gate(int x, float weight, float bias, FusedActivation activation, Range range) {
    const int channels = edit_.tensor(x).shape.back();
    const int weights = edit_.add_floats(std::vector(channels, weight), {1, 1, 1, channels}, "gate_weights");
    const int biases = edit_.add_floats(std::vector(channels, bias), {channels}, "gate_bias");
    const int gate = edit_.add_like(x, "gate");
    schema::DepthwiseConv2DOptionsT options;
    options.stride_h = options.stride_w = options.depth_multiplier = 1;
    options.fused_activation_function = activation;
    set_options(edit_.add(OpCode::DEPTHWISE_CONV_2D, {x, weights, biases}, {gate}), options);
    ranges_.resize(gate + 1);
    ranges_[gate] = range;
    return gate;
  }

  Editor edit_;
  std::vector<Range>& ranges_;
};

}  // namespace

std::map<Place, float> separate_gates(Candidate& candidate, const PerTensor<ChannelStatistics>& seen) {
  const Model before = candidate.model;
  const Precisions precisions = choose_precisions(before, candidate.config);
  std::map<Place, float> floors;
  for (int subgraph = 0; subgraph < std::ssize(before.subgraphs); ++subgraph) {
    const GraphView view(before.subgraphs[subgraph]);
    const auto is_int8 = [&](int op) {
      return precisions[subgraph][op].scheme.activations == TensorType::INT8;
    };
    GateSeparator separator(candidate, subgraph);
    for (const ScalableLayer& layer : channel_classes(view.graph(), seen.of_subgraph(subgraph)).layers) {
      const Place x{subgraph, layer.output};
      const bool suits = before.tensor(x).shape.size() == 4 && !has_fused_activation(view.op(layer.op)) &&
                         is_int8(layer.op) && std::ranges::all_of(view.readers(x.index), is_int8) &&
                         is_uneven(seen[x]);
      if (const std::optional<float> floor = suits ? separator.separate(layer) : std::nullopt) {
        floors[x] = *floor;
      }
    }
    separator.commit();
  }
  extend_ranges(candidate.model, candidate.ranges.tensors);
  candidate.config.overrides = overrides_in(candidate.model, before, candidate.config.overrides);
  return floors;
}

bool has_gated_activation(const Model& model) {
  return std::ranges::any_of(operator_places(model), [&](Place op) {
    return model.op(op).code == OpCode::HARD_SWISH || model.op(op).code == OpCode::LOGISTIC;
  });
}

}  // namespace tqlint
