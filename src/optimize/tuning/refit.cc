#include "optimize/tuning/refit.h"

#include <algorithm>

#include "dataset/subset.h"
#include "measure/reals.h"
#include "measure/runner.h"
#include "model/quantized.h"
#include "optimize/tuning/bias_correction.h"
#include "optimize/tuning/rounding.h"
#include "optimize/tuning/sequence_padding.h"
#include "optimize/tuning/single_layer.h"
#include "quantize/assign.h"
#include "quantize/stored_data.h"
#include "rewrite/constant_values.h"
#include "rewrite/graph_view.h"
#include "target/targets.h"

namespace tqlint {
namespace {

/// All samples are under way at once, so those of a model with large tensors are thinned out to fit in this.
constexpr size_t most_bytes = size_t{1} << 28U;
constexpr size_t fewest_to_refit = 4;

/// By the weights of a float model, the first operator of its quantized form that multiplies by them.
std::map<int, int> twins_in(const Quantized& quantized, int subgraph) {
  const Subgraph& graph = quantized.model.subgraphs[subgraph];
  const GraphView view(graph);
  std::map<int, int> twins;
  for (int op = 0; op < std::ssize(graph.operators); ++op) {
    const int read = graph.operators[op].input(1);
    if (read != absent) {
      const int stored = view.input(view.producer(read, {OpCode::DEQUANTIZE}));
      twins.emplace(quantized.partners[{subgraph, stored == absent ? read : stored}], op);
    }
  }
  return twins;
}

/// Puts tuned weights in place of those of a layer that is a model of its own.
void store_weights(const TunedWeights& tuned, Subgraph& alone) {
  // The plan raises the scale of a nearly dead channel far beyond any that tuning chooses, for its bias's
  // sake.
  constexpr float raised = 4;
  const Operator& op = alone.operators.front();
  Tensor& weights = alone.tensors[op.input(1)];
  weights.data = tuned.values;
  if (weights.type == TensorType::FLOAT32) {
    return;
  }
  std::vector<float>& scales = weights.quantization.scales;
  scales.resize(tuned.scales.size());
  weights.quantization.zero_points.resize(scales.size());
  const bool has_integer_bias = op.input(2) != absent && alone.tensors[op.input(2)].is_quantized();
  for (size_t i = 0; i < scales.size(); ++i) {
    scales[i] = has_integer_bias && scales[i] > raised * tuned.scales[i] ? scales[i] : tuned.scales[i];
    if (has_integer_bias) {
      const double data_scale = affine_of(alone.tensors[op.input(0)]).scale;
      alone.tensors[op.input(2)].quantization.scales.at(i) = static_cast<float>(data_scale * scales[i]);
    }
  }
  weights.data = encode_data(weights, Slot::Role::weights);
  if (tuned.format.granularity == Granularity::per_block) {
    move_scales_to_tensor(alone, op.input(1));
  }
}

/// One entry of a float model and of its quantized form, with all samples taken through both layer by layer.
class Refitter {
 public:
  Refitter(Candidate& candidate, const std::map<Place, IntegerWeights>& stored, const Quantized& quantized,
           const Samples& samples, const Workers& workers)
      : candidate_(candidate),
        stored_(stored),
        twins_(twins_in(quantized, samples.entry.subgraph)),
        rounding_(rounding_of(candidate.config.device)),
        workers_{workers.threads, {}},
        in_float_(candidate.model, samples.entry.subgraph, input_shapes(*samples.data), rounding_,
                  workers.threads),
        in_integers_(quantized.model, samples.entry.subgraph, input_shapes(*samples.data), rounding_,
                     workers.threads) {
    const size_t room = most_bytes / (in_float_.schedule().arena.size + 1);
    const std::shared_ptr<const Dataset> data = spread_subset(samples.data, std::max(room, fewest_to_refit));
    const Subgraph& graph = in_integers_.graph();
    exact_.samples.resize(data->size());
    rounded_.samples.resize(data->size());
    const Workers team{samples.is_stream() ? 1 : workers.threads, {}};
    for_each_item(team, "reading samples", data->size(), [&](int /*thread*/, size_t sample) {
      std::vector<Value> inputs = data->sample(sample);
      exact_.samples[sample] = in_float_.start(inputs);
      for (size_t i = 0; i < inputs.size(); ++i) {
        inputs[i] = as_input(graph.tensors[graph.inputs.at(i)], inputs[i]);
      }
      rounded_.samples[sample] = in_integers_.start(inputs);
    });
  }

  /// Layers must come in the model's order. One that stays in float is left as it is.
  void refit(Moments layer) {
    const auto twin = twins_.find(layer.weights.index);
    if (twin == twins_.end() || !stored_.contains(layer.weights)) {
      return;
    }
    const Operator& op = in_integers_.graph().operators[twin->second];
    in_float_.advance(exact_, layer.op.index);
    in_integers_.advance(rounded_, twin->second);
    const std::vector<Value> inputs = values_at(rounded_, op.input(0));
    padding_.find(in_float_, exact_, layer.data, workers_);
    take_moments(padding_.removed_from(values_at(exact_, layer.data)), padding_.removed_from(inputs),
                 in_integers_.graph().tensors[op.input(0)], layer);
    if (layer.rows == 0) {
      return;
    }
    round_weights(stored_, {&layer, 1}, workers_, candidate_.tuning);

    Model alone = model_of_layer(in_integers_.graph(), op, op.input(0));
    const Operator& own = alone.op({0, 0});
    store_weights(candidate_.tuning.weights.at(layer.weights), alone.subgraphs.front());
    if (own.input(2) != absent) {
      Tensor& bias = alone.tensor({0, own.input(2)});
      store_bias(layer, bias);
      correct_bias(layer, run(alone, inputs), alone.tensor({0, own.outputs.at(0)}));
      store_bias(layer, bias);
    }
    in_integers_.skip(rounded_, run(alone, inputs));
  }

 private:
  std::vector<Value> run(const Model& layer, std::span<const Value> inputs) const {
    return run_layer(layer, inputs, rounding_, workers_.threads);
  }

  void take_moments(std::span<const Value> in_float, std::span<const Value> in_integers, const Tensor& stored,
                    Moments& layer) const {
    const size_t count = std::min(in_float.size(), in_integers.size());
    const Tensor& real = in_float_.graph().tensors[layer.data];
    std::vector<InputWindows> windows(count);
    std::vector<InputWindows> exact(count);
    for_each_item(workers_, "taking windows", count, [&](int /*thread*/, size_t sample) {
      windows[sample] = windows_in(candidate_.model, layer, stored, in_integers[sample], sample, count);
      exact[sample] = windows_in(candidate_.model, layer, real, in_float[sample], sample, count);
      require(windows[sample].count == exact[sample].count,
              "the layer's input has another shape once it is quantized");
    });
    set_rows(windows, exact, workers_, layer);
  }

  void store_bias(const Moments& layer, Tensor& bias) const {
    std::vector<float> values = candidate_.tuning.corrections.at({layer.weights, layer.data});
    const std::span<const float> original =
        constant_floats(in_float_.graph(), candidate_.model.op(layer.op).input(2));
    if (values.size() != element_count(bias.shape)) {
      return;
    }
    if (original.size() == values.size()) {
      std::ranges::transform(values, original, values.begin(), std::plus{});
    }
    bias.data = Bytes::of(std::move(values));
    bias.data = encode_data(bias, Slot::Role::bias);
  }

  /// `found` is what the layer gives in `output` with its correction so far.
  void correct_bias(const Moments& layer, std::span<const Value> found, const Tensor& output) {
    in_float_.advance(exact_, layer.op.index + 1);
    const Place source{layer.op.subgraph, candidate_.model.op(layer.op).outputs.at(0)};
    const std::vector<Value> wanted = values_at(exact_, source.index);
    const Range seen = candidate_.ranges.tensors[source];
    if (wanted.empty() || !is_real_valued(output) || seen.empty()) {
      return;
    }
    const Bounds<float> bounds =
        output.is_quantized() ? real_bounds_of(output) : Bounds<float>{seen.low, seen.high};
    const std::vector<float> more = bias_correction(padding_.removed_from(wanted),
                                                    padding_.removed_from(found), output, bounds, workers_);
    std::vector<float>& correction = candidate_.tuning.corrections.at({layer.weights, layer.data});
    if (more.size() == correction.size()) {
      std::ranges::transform(correction, more, correction.begin(), std::plus{});
    }
  }

  Candidate& candidate_;
  const std::map<Place, IntegerWeights>& stored_;
  std::map<int, int> twins_;
  Rounding rounding_;
  Workers workers_;
  Runner in_float_;
  Runner in_integers_;
  Checkpoint exact_;    // Of `in_float_`.
  Checkpoint rounded_;  // Of `in_integers_`.
  SequencePadding padding_;
};

}  // namespace

std::vector<Moments> refit_in_order(Candidate& candidate, std::span<const Samples> samples,
                                    const Workers& workers) {
  const Layout layout = assign(candidate.model, candidate.config);
  const std::map<Place, IntegerWeights> stored = integer_weights_of(layout);
  const Quantized quantized = quantize_tuned(layout, candidate.ranges, candidate.tuning);
  std::vector<Moments> left = layers_of(candidate.model);
  for (const Samples& part : samples) {
    const GraphView view(candidate.model.subgraphs[part.entry.subgraph]);
    const auto is_left = [&](const Moments& layer) {
      return layer.op.subgraph != part.entry.subgraph || view.sole_reader(layer.weights.index) == absent ||
             !view.floats(layer.data).empty();
    };
    const auto taken = std::ranges::stable_partition(left, is_left);
    if (taken.empty() || !passes_only_tensors(view.graph())) {
      continue;
    }
    Refitter refitter(candidate, stored, quantized, part, workers);
    size_t done = 0;
    for (Moments& layer : taken) {
      refitter.refit(std::move(layer));
      if (workers.progress) {
        workers.progress("refitting layers", ++done, taken.size());
      }
    }
    left.erase(taken.begin(), taken.end());
  }
  return left;
}

}  // namespace tqlint
