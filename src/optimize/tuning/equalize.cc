#include "optimize/tuning/equalize.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "model/edit.h"
#include "ops/support/fused_activation.h"
#include "quantize/weight_scales.h"
#include "rewrite/channel_classes.h"
#include "rewrite/graph_view.h"

namespace tqlint {
namespace {

/// A channel stays this many times under its tensor's range, for inputs that the samples did not show.
constexpr float channel_headroom = 1.25;
constexpr float largest_factor = 1024;
constexpr float least_useful_factor = 1.2F;

/// The headroom suits this many samples, so the extremes of fewer are extrapolated.
constexpr double many_samples = 256;

/// A channel behind a RELU is given room for this many standard deviations of its sum.
constexpr float least_deviations = 2;

/// The factors and the weights' steps depend on each other, and settle within this many rounds.
constexpr int rounds = 6;

using ChannelFactors = std::vector<float>;  // By class.

/// Moves each channel's extremes out to those that many more samples would show. With an exponential tail,
/// the largest of n samples lies above their mean by a distance that grows as log n.
void extrapolate_extremes(ChannelStatistics& seen) {
  const auto samples = static_cast<double>(seen.samples);
  const double stretch = std::max(1.0, std::log(many_samples) / std::log(std::max(samples, 2.0)));
  for (size_t channel = 0; channel < seen.channels(); ++channel) {
    seen.low[channel] =
        static_cast<float>(std::lerp(seen.low_sums[channel] / samples, seen.low[channel], stretch));
    seen.high[channel] =
        static_cast<float>(std::lerp(seen.high_sums[channel] / samples, seen.high[channel], stretch));
  }
}

/// A channel that the samples barely lifted above a RELU's threshold may rise by the whole spread of its sum
/// on others. That spread is estimated from the layer's weights and the variances of its input.
void allow_for_spread(const ScalableLayer& layer, const GraphView& view, std::span<ChannelStatistics> seen) {
  const ChannelStatistics& data = seen[layer.data];
  ChannelStatistics& output = seen[layer.output];
  std::vector<float> variances(data.channels());
  for (size_t input = 0; input < variances.size(); ++input) {
    variances[input] = static_cast<float>(data.variance(input));
  }
  const std::span<const float> weights = view.floats(layer.weights);
  const size_t row_size = weights.size() / output.channels();
  std::vector<float> spreads(output.channels());
  for (size_t start = 0; start < weights.size(); start += variances.size()) {
    const size_t row = start / row_size;
    for (size_t input = 0; input < variances.size(); ++input) {
      const float weight = weights[start + input];
      spreads[layer.is_depthwise ? input : row] += weight * weight * variances[input];
    }
  }
  for (size_t channel = 0; channel < spreads.size(); ++channel) {
    output.high[channel] = std::max(output.high[channel], least_deviations * std::sqrt(spreads[channel]));
  }
}

/// Lowers the limits until no channel would outgrow its tensor's range.
void limit_to_ranges(const GraphView& view, std::span<const ChannelStatistics> seen,
                     std::span<const Range> ranges, ChannelClasses& classes) {
  for (int tensor = 0; tensor < std::ssize(seen); ++tensor) {
    const ChannelStatistics& statistics = seen[tensor];
    const float highest = std::max(ranges[tensor].high, 0.0F);
    // Behind a gated activation all channels dip equally far under zero, so the range may grow a little
    // there.
    const float lowest = std::min(ranges[tensor].low, -highest / 4);
    const bool loses_negatives = view.sole_reader(tensor, {OpCode::RELU, OpCode::RELU6}) != absent;
    for (size_t channel = 0; channel < statistics.channels(); ++channel) {
      const float low = loses_negatives ? 0 : statistics.low[channel];
      const float high = statistics.high[channel];
      const float room =
          std::min(low < 0 ? lowest / low : largest_factor, high > 0 ? highest / high : largest_factor);
      float& limit = classes.limits[classes.of_tensor[tensor][channel]];
      limit = std::clamp(room / channel_headroom, 1.0F, limit);
    }
  }
}

/// The noise that a class causes in the layers that read it, relative to their signal. With a factor f, that
/// of its own rounding is `values` / f^2, and that of the weights which multiply it is `weights` * f^2.
struct Noise {
  double values = 0;
  double weights = 0;
  bool is_alive = false;
};

void add_noise(const ScalableLayer& layer, std::span<const double> columns, const GraphView& view,
               std::span<const ChannelStatistics> seen, const ChannelClasses& classes,
               const ChannelFactors& factors, std::vector<Noise>& noise) {
  const ChannelStatistics& data = seen[layer.data];
  const ChannelStatistics& output = seen[layer.output];
  const std::vector<int>& data_classes = classes.of_tensor[layer.data];
  const std::span<const float> weights = view.floats(layer.weights);
  const size_t inputs = data.channels();

  ChannelFactors own(inputs);
  std::ranges::transform(data_classes, own.begin(), [&](int number) { return factors[number]; });
  // A depthwise layer has a scale for each input channel, so a factor costs its weights nothing.
  const double step_squares = layer.is_depthwise ? 0 : weight_step_squares(weights, own, output.channels());

  const double signal =
      std::accumulate(output.squares.begin(), output.squares.end(), 0.0) / static_cast<double>(output.rows);
  const double step = (double{data.highest()} - data.lowest()) / 255;
  for (size_t input = 0; signal > 0 && input < inputs; ++input) {
    Noise& total = noise[data_classes[input]];
    total.values += step * step * columns[input] / signal;
    total.weights += step_squares * data.mean_square(input) / signal;
    total.is_alive = total.is_alive || data.mean_square(input) > 0;
  }
}

/// Each factor minimizes the sum of its class's two noises, within its limit.
ChannelFactors choose_factors(const GraphView& view, std::span<const ChannelStatistics> seen,
                              const ChannelClasses& classes) {
  ChannelFactors factors(classes.limits.size(), 1);
  std::vector<std::vector<double>> columns;
  columns.reserve(classes.layers.size());
  for (const ScalableLayer& layer : classes.layers) {
    columns.push_back(column_squares(view.floats(layer.weights), seen[layer.data].channels()));
  }
  for (int round = 0; round < rounds; ++round) {
    std::vector<Noise> noise(factors.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      add_noise(classes.layers[i], columns[i], view, seen, classes, factors, noise);
    }
    for (size_t number = 0; number < factors.size(); ++number) {
      if (noise[number].is_alive && noise[number].values > 0) {
        const double best = std::pow(noise[number].values / noise[number].weights, 0.25);
        factors[number] = static_cast<float>(std::clamp<double>(best, 1, classes.limits[number]));
      }
    }
  }
  std::ranges::replace_if(factors, [](float factor) { return !(factor >= least_useful_factor); }, 1.0F);
  return factors;
}

/// Returns whether anything changed.
bool rescale(const ScalableLayer& layer, const ChannelClasses& classes, const ChannelFactors& factors,
             Subgraph& graph) {
  const auto factors_of = [&](int tensor) {
    std::vector<float> found;
    for (const int number : classes.of_tensor[tensor]) {
      found.push_back(factors[number]);
    }
    return found;
  };
  const std::vector<float> inputs = factors_of(layer.data);
  const std::vector<float> outputs = factors_of(layer.output);
  if (std::ranges::max(inputs) == 1 && std::ranges::max(outputs) == 1) {
    return false;
  }

  rescale_layer(layer, inputs, outputs, graph);
  return true;
}

/// The layer gets a copy, since layers may share a bias.
template <class Combine>
void change_bias(const ScalableLayer& layer, std::vector<float> values, Combine combine, Subgraph& graph) {
  Operator& op = graph.operators[layer.op];
  int& operand = op.inputs[definition_of(op).quantization.refined_for(op).weights.at(0).bias];
  Tensor bias = graph.tensors[operand];
  std::ranges::transform(bias.data.as<float>(), values, values.begin(), combine);
  bias.data = Bytes::of(std::move(values));
  operand = add_tensor(graph, std::move(bias));
}

bool has_usual_bias(const GraphView& view, const ScalableLayer& layer) {
  return layer.bias != absent && view.input(layer.op, 2) == layer.bias;
}

/// Moves each channel's range to lie evenly about zero, so that all can grow to fill that of their tensor.
void centre(const ScalableLayer& writer, const ScalableLayer& reader, ChannelStatistics& seen,
            Subgraph& graph) {
  const std::span<const float> weights = graph.tensors[reader.weights].data.as<float>();
  std::vector<float> shifts(seen.channels());
  for (size_t channel = 0; channel < shifts.size(); ++channel) {
    const float shift = -std::midpoint(seen.low[channel], seen.high[channel]);
    shifts[channel] = shift;
    seen.low[channel] += shift;
    seen.high[channel] += shift;
    seen.squares[channel] += shift * ((2 * seen.sums[channel]) + (shift * static_cast<double>(seen.rows)));
    seen.sums[channel] += shift * static_cast<double>(seen.rows);
  }
  std::vector<float> amends = offsets_made_by(shifts, weights);
  std::ranges::transform(amends, amends.begin(), std::negate{});
  add_to_bias(writer, std::move(shifts), graph);
  add_to_bias(reader, std::move(amends), graph);
}

/// Returns the origins of the layers that it changes.
std::vector<Place> centre_channels(Subgraph& graph, std::vector<ChannelStatistics>& seen,
                                   std::vector<Range>& ranges) {
  const std::vector<ScalableLayer> layers = channel_classes(graph, seen).layers;
  std::map<int, ScalableLayer> by_operator;
  for (const ScalableLayer& layer : layers) {
    by_operator.emplace(layer.op, layer);
  }
  std::vector<std::pair<ScalableLayer, ScalableLayer>> pairs;
  const GraphView view(graph);
  for (const ScalableLayer& writer : layers) {
    const auto reader = by_operator.find(view.sole_reader(writer.output));
    if (reader != by_operator.end() && takes_output_offsets(view, writer) &&
        takes_input_offsets(view, reader->second)) {
      pairs.emplace_back(writer, reader->second);
    }
  }
  std::vector<Place> origins;
  for (const auto& [writer, reader] : pairs) {
    centre(writer, reader, seen[writer.output], graph);
    ranges[writer.output] = {seen[writer.output].lowest(), seen[writer.output].highest()};
    origins.push_back(graph.operators[writer.op].origin);
    origins.push_back(graph.operators[reader.op].origin);
  }
  seen.resize(graph.tensors.size());
  ranges.resize(graph.tensors.size());
  return origins;
}

/// A channel outgrows its tensor's range only below zero.
void include_scaled(std::span<const ChannelStatistics> seen, const ChannelClasses& classes,
                    const ChannelFactors& factors, std::span<Range> ranges) {
  for (size_t tensor = 0; tensor < seen.size(); ++tensor) {
    for (size_t channel = 0; channel < seen[tensor].channels(); ++channel) {
      if (const float factor = factors[classes.of_tensor[tensor][channel]]; factor > 1) {
        ranges[tensor].include({factor * seen[tensor].low[channel], factor * seen[tensor].high[channel]});
      }
    }
  }
}

}  // namespace

void allow_for_unseen_inputs(const Subgraph& graph, std::span<ChannelStatistics> seen) {
  std::ranges::for_each(seen, extrapolate_extremes);
  const GraphView view(graph);
  for (const ScalableLayer& layer : channel_classes(graph, seen).layers) {
    if (has_fused_activation(view.op(layer.op))) {
      allow_for_spread(layer, view, seen);
    }
  }
}

std::vector<double> column_squares(std::span<const float> weights, size_t inputs) {
  std::vector<double> squares(inputs);
  for (size_t start = 0; start < weights.size(); start += inputs) {
    for (size_t input = 0; input < inputs; ++input) {
      squares[input] += weights[start + input] * weights[start + input];
    }
  }
  return squares;
}

double weight_step_squares(std::span<const float> weights, std::span<const float> factors, size_t outputs) {
  std::vector<float> inverses(factors.size());
  std::ranges::transform(factors, inverses.begin(), [](float factor) { return 1 / factor; });
  const size_t row_size = weights.size() / outputs;
  std::vector<float> scaled(inverses.size());
  double squares = 0;
  for (size_t row = 0; row < weights.size(); row += row_size) {
    float largest = 0;
    for (size_t start = row; start < row + row_size; start += inverses.size()) {
      std::transform(inverses.begin(), inverses.end(), &weights[start], scaled.begin(), std::multiplies{});
      largest = std::max(largest, largest_weight(scaled));
    }
    squares +=
        std::pow(largest / 127.0, 2) * static_cast<double>(row_size) / static_cast<double>(inverses.size());
  }
  return squares;
}

bool takes_input_offsets(const GraphView& view, const ScalableLayer& layer) {
  const Shape& shape = view.graph().tensors[layer.weights].shape;
  return has_usual_bias(view, layer) && !layer.is_depthwise &&
         std::cmp_equal(element_count(shape), shape.front() * shape.back());
}

bool takes_output_offsets(const GraphView& view, const ScalableLayer& layer) {
  return has_usual_bias(view, layer) && !has_fused_activation(view.op(layer.op));
}

std::vector<float> offsets_made_by(std::span<const float> shifts, std::span<const float> weights) {
  std::vector<float> offsets;
  for (size_t start = 0; !shifts.empty() && start < weights.size(); start += shifts.size()) {
    offsets.push_back(
        static_cast<float>(std::inner_product(shifts.begin(), shifts.end(), &weights[start], 0.0)));
  }
  return offsets;
}

void set_values(Tensor& constant, std::vector<float> values) {
  constant.data = Bytes::of(std::move(values));
  constant.quantization = {};
}

void extend_ranges(const Model& model, PerTensor<Range>& ranges) {
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    ranges.of_subgraph(subgraph).resize(model.subgraphs[subgraph].tensors.size());
  }
}

std::vector<float> rescaled_weights(const ScalableLayer& layer, std::span<const float> weights,
                                    std::span<const float> inputs, std::span<const float> outputs) {
  std::vector<float> scaled(weights.size());
  const size_t row_size = weights.size() / outputs.size();
  for (size_t start = 0; start < weights.size(); start += inputs.size()) {
    const size_t row = start / row_size;
    for (size_t input = 0; input < inputs.size(); ++input) {
      scaled[start + input] =
          weights[start + input] * (outputs[layer.is_depthwise ? input : row] / inputs[input]);
    }
  }
  return scaled;
}

void add_to_bias(const ScalableLayer& layer, std::vector<float> amounts, Subgraph& graph) {
  change_bias(layer, std::move(amounts), std::plus{}, graph);
}

void rescale_layer(const ScalableLayer& layer, std::span<const float> inputs, std::span<const float> outputs,
                   Subgraph& graph) {
  Tensor& weights = graph.tensors[layer.weights];
  set_values(weights, rescaled_weights(layer, weights.data.as<float>(), inputs, outputs));

  if (layer.bias != absent) {
    change_bias(layer, {outputs.begin(), outputs.end()}, std::multiplies{}, graph);
  }
}

std::optional<Fix> equalize_channels(Model& model, PerTensor<ChannelStatistics> seen,
                                     PerTensor<Range>& ranges) {
  std::set<Place> origins;
  float largest = 1;
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    Subgraph& graph = model.subgraphs[subgraph];
    std::vector<Range>& own_ranges = ranges.of_subgraph(subgraph);
    allow_for_unseen_inputs(graph, seen.of_subgraph(subgraph));
    const std::vector<Place> centred = centre_channels(graph, seen.of_subgraph(subgraph), own_ranges);
    origins.insert(centred.begin(), centred.end());
    const GraphView view(graph);
    ChannelClasses classes = channel_classes(graph, seen.of_subgraph(subgraph));
    limit_to_ranges(view, seen.of_subgraph(subgraph), own_ranges, classes);
    const ChannelFactors factors = choose_factors(view, seen.of_subgraph(subgraph), classes);
    for (const ScalableLayer& layer : classes.layers) {
      if (rescale(layer, classes, factors, graph)) {
        origins.insert(graph.operators[layer.op].origin);
      }
    }
    for (const float factor : factors) {
      largest = std::max(largest, factor);
    }
    include_scaled(seen.of_subgraph(subgraph), classes, factors, own_ranges);
  }
  extend_ranges(model, ranges);
  if (origins.empty()) {
    return std::nullopt;
  }
  return Fix{.rule = "channel-range",
             .message = fmt::format("Equalized channel ranges across {}, by factors of up to {:.3g}.",
                                    counted(origins.size(), "layer"), largest),
             .operators = {origins.begin(), origins.end()}};
}

}  // namespace tqlint
