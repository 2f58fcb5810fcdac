#include "optimize/tuning/smoothing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/support/fused_activation.h"
#include "optimize/layers.h"
#include "optimize/tuning/equalize.h"
#include "quantize/precision.h"
#include "rewrite/editor.h"

namespace tqlint {
namespace {

/// The inverse of a larger factor would be too coarse in a constant of 16 bits.
constexpr float largest_smoothing = 64;

/// Two more operators have to halve the rounding noise of the tensor.
constexpr double most_noise_left = 0.5;

/// One more, beside 4-bit weights, has to take this much off theirs.
constexpr double most_noise_left_in_weights = 0.85;

/// Room in the range for inputs that the samples did not show.
constexpr float smoothing_headroom = 1.1F;

/// Centred if it may be, and not yet scaled.
ChannelMap centred(const ChannelStatistics& seen, bool may_shift) {
  ChannelMap map{.factors = std::vector<float>(seen.channels(), 1)};
  for (size_t channel = 0; may_shift && channel < seen.channels(); ++channel) {
    map.shifts.push_back(-std::midpoint(seen.low[channel], seen.high[channel]));
  }
  return map;
}

float shift_of(const ChannelMap& map, size_t channel) {
  return map.shifts.empty() ? 0 : map.shifts[channel];
}

/// Gives each channel the factor that `wanted` asks for, given how far it reaches from zero, and sets the
/// ranges.
template <class Wanted>
void scale(const ChannelStatistics& seen, Wanted wanted, ChannelMap& map) {
  const auto range_of = [&](size_t channel) {
    return Range{smoothing_headroom * (seen.low[channel] + shift_of(map, channel)),
                 smoothing_headroom * (seen.high[channel] + shift_of(map, channel))};
  };
  std::vector<float> extents(seen.channels());
  for (size_t channel = 0; channel < extents.size(); ++channel) {
    extents[channel] = std::max(-range_of(channel).low, range_of(channel).high);
  }
  // The widest channel stays as it is.
  const size_t widest = std::ranges::max_element(extents) - extents.begin();
  for (size_t channel = 0; channel < extents.size(); ++channel) {
    const float factor = wanted(channel, extents[channel]) / wanted(widest, extents[widest]);
    map.factors[channel] =
        factor >= 1 ? std::min({factor, extents[widest] / extents[channel], largest_smoothing}) : 1;
    map.shifted.include(range_of(channel));
    map.scaled.include(
        {map.factors[channel] * range_of(channel).low, map.factors[channel] * range_of(channel).high});
  }
}

double step_of(Range range) {
  range.include({0, 0});
  return (double{range.high} - range.low) / 255;
}

/// What rounding a layer's input to 8 bits adds to its output, and what rounding its weights does.
struct LayerNoise {
  double input = 0;
  double weights = 0;
};

LayerNoise noise_with(const ChannelMap& map, Range range, const ScalableLayer& layer,
                      std::span<const float> weights, const ChannelStatistics& seen,
                      const std::vector<double>& columns, size_t outputs) {
  LayerNoise noise;
  double input_squares = 0;
  for (size_t channel = 0; channel < seen.channels(); ++channel) {
    const double shift = shift_of(map, channel);
    const double mean = seen.sums[channel] / static_cast<double>(seen.rows);
    input_squares +=
        std::pow(map.factors[channel], 2) * (seen.mean_square(channel) + (shift * ((2 * mean) + shift)));
    noise.input += std::pow(step_of(range) / map.factors[channel], 2) * columns[channel];
  }
  noise.weights = layer.is_depthwise ? 0 : input_squares * weight_step_squares(weights, map.factors, outputs);
  return noise;
}

/// A factor on an input makes its weights finer or coarser, so the two sides share the difficulty.
void smooth_input(const GraphView& view, std::span<const ChannelStatistics> seen, Range calibrated,
                  Smoothing& smoothing) {
  const ScalableLayer& layer = smoothing.layer;
  const ChannelStatistics& data = seen[layer.data];
  const std::span<const float> weights = view.floats(layer.weights);
  const std::vector<double> columns = column_squares(weights, data.channels());
  ChannelMap map = centred(data, takes_input_offsets(view, layer));
  const auto wanted = [&](size_t channel, float extent) {
    return layer.is_depthwise ? std::pow(extent, -0.6F)
                              : static_cast<float>(std::sqrt(std::sqrt(columns[channel]) / extent));
  };
  scale(data, wanted, map);
  const size_t outputs = seen[layer.output].channels();
  const LayerNoise before =
      noise_with(centred(data, false), calibrated, layer, weights, data, columns, outputs);
  const LayerNoise after = noise_with(map, map.scaled, layer, weights, data, columns, outputs);
  smoothing.helps_input = after.input + after.weights < most_noise_left * (before.input + before.weights);
  smoothing.helps_weights = after.weights < most_noise_left * before.weights;
  smoothing.input = std::move(map);
}

/// Activation-aware scaling, as in AWQ, for weights so coarse that only their noise counts. A channel that
/// varies much gets finer weights, to the degree that leaves the least noise. The bias will take up the
/// means.
void scale_for_weights(const GraphView& view, std::span<const ChannelStatistics> seen, Smoothing& smoothing) {
  const ScalableLayer& layer = smoothing.layer;
  const ChannelStatistics& data = seen[layer.data];
  const std::span<const float> weights = view.floats(layer.weights);
  const std::vector<double> columns = column_squares(weights, data.channels());
  const auto noise_of = [&](const ChannelMap& map) {
    double variance = 0;
    for (size_t channel = 0; channel < data.channels(); ++channel) {
      variance += std::pow(map.factors[channel], 2) * data.variance(channel);
    }
    return variance * weight_step_squares(weights, map.factors, seen[layer.output].channels());
  };
  double least = most_noise_left_in_weights * noise_of(centred(data, false));
  for (const double degree : {0.125, 0.25}) {
    ChannelMap map = centred(data, false);
    std::vector<double> wanted(data.channels());
    for (size_t channel = 0; channel < wanted.size(); ++channel) {
      wanted[channel] = std::pow(columns[channel], 0.25) * std::pow(data.variance(channel) + 1e-20, -degree);
    }
    const double lowest = std::max(std::ranges::min(wanted), 1e-20);
    for (size_t channel = 0; channel < wanted.size(); ++channel) {
      map.factors[channel] =
          static_cast<float>(std::clamp<double>(wanted[channel] / lowest, 1, largest_smoothing));
      map.scaled.include(
          {map.factors[channel] * data.low[channel], map.factors[channel] * data.high[channel]});
    }
    if (const double noise = noise_of(map); noise < least) {
      least = noise;
      smoothing.input = std::move(map);
      smoothing.helps_weights = true;
    }
  }
}

/// Each output channel has a scale of its own in the weights, so it can take any factor.
void smooth_output(const GraphView& view, ChannelStatistics seen, Range calibrated, Range saturation,
                   Smoothing& smoothing) {
  const auto clamp = [&](float& value) { value = std::clamp(value, saturation.low, saturation.high); };
  std::ranges::for_each(seen.low, clamp);
  std::ranges::for_each(seen.high, clamp);
  clamp(calibrated.low);
  clamp(calibrated.high);

  // The narrower a channel, the more room it keeps for other inputs. Behind a RELU, one that the samples
  // barely woke may rise far.
  const FusedActivation activation = fused_activation_of(view.op(smoothing.layer.op));
  const float power = activation == FusedActivation::NONE ? -0.75F : -0.5F;
  ChannelMap map = centred(seen, takes_output_offsets(view, smoothing.layer));
  scale(seen, [&](size_t /*channel*/, float extent) { return std::pow(extent, power); }, map);
  double noise = 0;
  for (const float factor : map.factors) {
    noise += std::pow(step_of(map.scaled) / factor, 2) / static_cast<double>(map.factors.size());
  }
  smoothing.helps_output = (activation == FusedActivation::NONE || activation == FusedActivation::RELU) &&
                           noise < most_noise_left * std::pow(step_of(calibrated), 2);
  smoothing.output = std::move(map);
}

/// Adds the operators of each map to one subgraph.
class Smoother {
 public:
  Smoother(Candidate& candidate, const Precisions& precisions, int subgraph)
      : candidate_(candidate), precisions_(precisions[subgraph]), edit_(candidate.model, subgraph) {}

  /// Returns whether any of it suits the config.
  bool add(const Smoothing& smoothing) {
    const ScalableLayer& layer = smoothing.layer;
    const int op = edit_.producer(layer.output);
    const int writer = edit_.producer(layer.data);
    const Scheme own = precisions_[op].scheme;
    std::optional<Scheme> before =
        smoothing.helps_input ? wider_scheme(op, {&writer, writer == absent ? 0U : 1U}) : std::nullopt;
    if (smoothing.helps_weights && own != float_scheme && element_size(own.activations) > 1) {
      before = own;
    }
    const bool has_own_scales = own.weights.granularity == Granularity::per_channel;
    const std::optional<Scheme> after = smoothing.helps_output && has_own_scales
                                            ? wider_scheme(op, edit_.readers(layer.output))
                                            : std::nullopt;
    const ChannelMap input = before ? smoothing.input : ChannelMap{};
    const ChannelMap output = after ? smoothing.output : ChannelMap{};
    if (input.factors.empty() && output.factors.empty()) {
      return false;
    }
    edit_.replace(op);
    Operator changed = edit_.op(op);
    change_constants(layer, input, output, changed);
    if (!input.factors.empty()) {
      int tensor = layer.data;
      if (!input.shifts.empty()) {
        tensor = step(OpCode::ADD, tensor, input.shifts, added(tensor, "shifted", input.shifted), *before);
      }
      tensor = step(OpCode::MUL, tensor, input.factors, added(tensor, "smoothed", input.scaled), *before);
      std::ranges::replace(changed.inputs, layer.data, tensor);
    }
    if (output.factors.empty()) {
      edit_.add(std::move(changed));
    } else {
      const int scaled = added(layer.output, "smoothed", output.scaled);
      changed.outputs = {scaled};
      edit_.add(std::move(changed));
      undo(output, scaled, layer.output, *after);
    }
    return true;
  }

  /// Returns the schemes of the added operators, by the tensors that they write.
  std::map<int, Scheme> commit() {
    edit_.commit();
    return std::move(schemes_);
  }

 private:
  /// The narrowest of the neighbours' schemes, if all are wider than 8 bits and the layer's is not.
  std::optional<Scheme> wider_scheme(int op, std::span<const int> neighbours) const {
    const auto width = [&](int other) { return element_size(precisions_[other].scheme.activations); };
    if (neighbours.empty() || width(op) > 1) {
      return std::nullopt;
    }
    const int narrowest = std::ranges::min(neighbours, {}, width);
    const bool is_wider =
        width(narrowest) > 1 && precisions_[narrowest].reason != Precision::Reason::untouched;
    return is_wider ? std::optional(precisions_[narrowest].scheme) : std::nullopt;
  }

  int added(int pattern, std::string_view role, Range range) {
    const int tensor = edit_.add_like(pattern, role);
    std::vector<Range>& ranges = candidate_.ranges.tensors.of_subgraph(edit_.subgraph());
    ranges.resize(tensor + 1);
    ranges[tensor] = range;
    return tensor;
  }

  int step(OpCode code, int input, std::vector<float> values, int output, Scheme scheme) {
    const Shape shape{static_cast<int>(values.size())};
    Operator& op =
        edit_.add(code, {input, edit_.add_floats(std::move(values), shape, "smoothing")}, {output});
    if (code == OpCode::MUL) {
      set_options(op, schema::MulOptionsT());
    } else {
      set_options(op, schema::AddOptionsT());
    }
    schemes_[output] = scheme;
    return output;
  }

  void undo(ChannelMap map, int scaled, int output, Scheme scheme) {
    std::ranges::for_each(map.factors, [](float& factor) { factor = 1 / factor; });
    const int shifted = map.shifts.empty() ? output : added(output, "shifted", map.shifted);
    step(OpCode::MUL, scaled, map.factors, shifted, scheme);
    if (!map.shifts.empty()) {
      std::ranges::transform(map.shifts, map.shifts.begin(), std::negate{});
      step(OpCode::ADD, shifted, map.shifts, output, scheme);
    }
  }

  void change_constants(const ScalableLayer& layer, const ChannelMap& input, const ChannelMap& output,
                        Operator& op) {
    Tensor weights = edit_.tensor(layer.weights);
    const auto or_ones = [](const ChannelMap& map, int channels) {
      return map.factors.empty() ? std::vector<float>(channels, 1) : map.factors;
    };
    const std::vector<float> inputs = or_ones(input, weights.shape.back());
    const std::vector<float> outputs =
        or_ones(output, layer.is_depthwise ? weights.shape.back() : weights.shape.front());
    if (layer.bias != absent) {
      std::vector<float> bias(edit_.floats(layer.bias).begin(), edit_.floats(layer.bias).end());
      const std::vector<float> made = offsets_made_by(input.shifts, edit_.floats(layer.weights));
      for (size_t channel = 0; channel < bias.size(); ++channel) {
        const float shift = shift_of(output, channel) - (made.empty() ? 0 : made[channel]);
        bias[channel] = (bias[channel] + shift) * outputs[channel];
      }
      const int own = edit_.add_floats(std::move(bias), edit_.tensor(layer.bias).shape, "bias");
      std::ranges::replace(op.inputs, layer.bias, own);
    }
    set_values(weights, rescaled_weights(layer, edit_.floats(layer.weights), inputs, outputs));
    edit_.change_tensor(layer.weights, std::move(weights));
  }

  Candidate& candidate_;
  std::span<const Precision> precisions_;
  Editor edit_;
  std::map<int, Scheme> schemes_;
};

}  // namespace

std::vector<Smoothing> smoothing_of(const Candidate& candidate, PerTensor<ChannelStatistics> statistics) {
  const Scheme usual = candidate.config.scheme;
  std::vector<Smoothing> all;
  for (int subgraph = 0; subgraph < std::ssize(candidate.model.subgraphs); ++subgraph) {
    const Subgraph& graph = candidate.model.subgraphs[subgraph];
    std::vector<ChannelStatistics>& seen = statistics.of_subgraph(subgraph);
    allow_for_unseen_inputs(graph, seen);
    const GraphView view(graph);
    for (const ScalableLayer& layer : channel_classes(graph, seen).layers) {
      const Place output{subgraph, layer.output};
      const std::map<Place, Range>& saturation = candidate.tuning.saturation;
      Smoothing& smoothing = all.emplace_back(Smoothing{layer, subgraph});
      // Most convolutions are small enough to get 8 bits, and would then only lose by it.
      const bool is_dense = graph.tensors[layer.weights].shape.size() == 2;
      if (usual.is_dynamic() && usual.weights.bits < 8 && is_dense) {
        scale_for_weights(view, seen, smoothing);
      } else {
        smooth_input(view, seen, candidate.ranges.tensors[{subgraph, layer.data}], smoothing);
      }
      smooth_output(view, seen[layer.output], candidate.ranges.tensors[output],
                    saturation.contains(output) ? saturation.at(output) : Range{-HUGE_VALF, HUGE_VALF},
                    smoothing);
    }
  }
  return all;
}

std::vector<Place> smooth(std::span<const Smoothing> smoothing, Candidate& candidate) {
  const Model before = candidate.model;
  const Precisions precisions = choose_precisions(before, candidate.config);
  std::vector<Place> origins;
  std::vector<std::map<int, Scheme>> added;
  for (int subgraph = 0; subgraph < std::ssize(before.subgraphs); ++subgraph) {
    Smoother smoother(candidate, precisions, subgraph);
    for (const Smoothing& one : smoothing) {
      if (one.subgraph == subgraph && smoother.add(one)) {
        origins.push_back(before.op({subgraph, one.layer.op}).origin);
      }
    }
    added.push_back(smoother.commit());
  }
  extend_ranges(candidate.model, candidate.ranges.tensors);
  candidate.config.overrides = overrides_in(candidate.model, before, candidate.config.overrides);
  for (const Place op : operator_places(candidate.model)) {
    for (const int output : candidate.model.op(op).outputs) {
      if (const auto found = added[op.subgraph].find(output); found != added[op.subgraph].end()) {
        candidate.config.overrides[op] = found->second;
      }
    }
  }
  return origins;
}

}  // namespace tqlint
