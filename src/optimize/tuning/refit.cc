#include "optimize/tuning/refit.h"

#include <algorithm>
#include <cmath>

#include "dataset/subset.h"
#include "measure/reals.h"
#include "optimize/tuning/bias_correction.h"
#include "optimize/tuning/rounding.h"
#include "optimize/tuning/stepper.h"
#include "quantize/assign.h"
#include "quantize/stored_data.h"
#include "rewrite/graph_view.h"
#include "runtime/program.h"
#include "target/device_rounding.h"

namespace tqlint {
namespace {

/// All samples are under way at once, so those of a model with large tensors are thinned out to fit in this.
constexpr size_t most_bytes = size_t{1} << 28U;
constexpr size_t fewest_to_refit = 4;

/// One entry of a float model and of its quantized form, run side by side.
class Refitter {
 public:
  Refitter(Candidate& candidate, const Layout& layout, Quantized& quantized, const Samples& samples,
           const Workers& workers)
      : candidate_(candidate),
        layout_(layout),
        quantized_(quantized),
        subgraph_(samples.entry.subgraph),
        graph_(quantized.model.subgraphs[subgraph_]),
        workers_{workers.threads, {}} {
    const Rounding rounding = rounding_of(candidate.config.device);
    const Program whole(candidate.model, subgraph_, input_shapes(*samples.data), rounding);
    const size_t room = most_bytes / (whole.schedule(subgraph_).arena.size + 1);
    const std::shared_ptr<const Dataset> data = spread_subset(samples.data, std::max(room, fewest_to_refit));
    sample_count_ = data->size();

    std::vector<std::vector<Value>> inputs;
    inputs.reserve(sample_count_);
    for (size_t sample = 0; sample < sample_count_; ++sample) {
      inputs.push_back(data->sample(sample));
    }
    in_float_.emplace(candidate.model, subgraph_, inputs, rounding, workers_);
    for (std::vector<Value>& sample : inputs) {
      for (size_t i = 0; i < sample.size(); ++i) {
        sample[i] = as_input(graph_.tensors[graph_.inputs.at(i)], sample[i]);
      }
    }
    in_integers_.emplace(quantized.model, subgraph_, inputs, rounding, workers_);
  }

  /// Layers must come in the model's order. One that stays in float is left as it is.
  void refit(Moments layer) {
    const int twin = twin_of(layer);
    if (twin == absent) {
      return;
    }
    in_float_->run_up_to(layer.op.index);
    in_integers_->run_up_to(twin);
    take_moments(graph_.operators[twin].input(0), layer);
    if (layer.rows == 0) {
      return;
    }
    round_weights(layout_, {&layer, 1}, workers_, candidate_.tuning);
    if (candidate_.tuning.weights.contains(layer.weights)) {
      store_weights(layer, graph_.tensors[graph_.operators[twin].input(1)]);
      if (const int bias = graph_.operators[twin].input(2); bias != absent) {
        store_bias(layer, graph_.tensors[bias]);
        correct_bias(layer, twin);
        store_bias(layer, graph_.tensors[bias]);
      }
    }
  }

 private:
  /// The operator of the quantized model that multiplies by the layer's weights in int8.
  int twin_of(const Moments& layer) const {
    const auto found = std::ranges::find_if(graph_.operators, [&](const Operator& op) {
      return op.input(1) != absent && quantized_.partners[{subgraph_, op.input(1)}] == layer.weights.index &&
             graph_.tensors[op.input(1)].type == TensorType::INT8;
    });
    return found == graph_.operators.end() ? absent : static_cast<int>(found - graph_.operators.begin());
  }

  void take_moments(int stored_input, Moments& layer) const {
    std::vector<float> rows;
    std::vector<float> exact_rows;
    for_each_in_order(workers_, "taking windows", sample_count_, [&](int /*thread*/, size_t sample) -> Merge {
      const Value& stored = in_integers_->value(sample, stored_input);
      std::vector<float> reals = reals_of(graph_.tensors[stored_input], stored);
      const Value input{TensorType::FLOAT32, stored.shape, reinterpret_cast<std::byte*>(reals.data())};
      std::vector<float> windows;
      std::vector<float> exact;
      append_windows(candidate_.model, layer, input, sample, sample_count_, windows);
      append_windows(candidate_.model, layer, in_float_->value(sample, layer.data), sample, sample_count_,
                     exact);
      require(windows.size() == exact.size(), "the layer's input has another shape once it is quantized");
      return [&, windows = std::move(windows), exact = std::move(exact)] {
        rows.reserve(sample_count_ * windows.size());
        exact_rows.reserve(rows.capacity());
        rows.insert(rows.end(), windows.begin(), windows.end());
        exact_rows.insert(exact_rows.end(), exact.begin(), exact.end());
      };
    });
    if (rows.size() >= 2 * layer.sums.size()) {
      set_rows(rows, exact_rows, workers_, layer);
    }
  }

  // Rounding keeps each channel's largest weight, so these two find the scales as they will be.
  void store_weights(const Moments& layer, Tensor& weights) const {
    weights.data = candidate_.tuning.weights.at(layer.weights);
    weights.data = encode_data(weights, Slot::Role::weights);
  }

  /// Runs ahead on a copy, since the layer has to run again with its new bias.
  void correct_bias(const Moments& layer, int twin) {
    const int output = graph_.operators[twin].outputs.at(0);
    if (graph_.tensors[output].quantization.scales.size() != 1) {
      return;
    }
    Stepper ahead = *in_integers_;
    ahead.run_up_to(twin + 1);
    in_float_->run_up_to(layer.op.index + 1);
    const Twins twins{*in_float_, candidate_.model.op(layer.op).outputs.at(0), ahead, output};
    const std::vector<float> more = bias_correction(twins, graph_.tensors[output], workers_);
    std::vector<float>& correction = candidate_.tuning.corrections.at({layer.weights, layer.data});
    if (more.size() == correction.size()) {
      std::ranges::transform(correction, more, correction.begin(), std::plus{});
    }
  }

  void store_bias(const Moments& layer, Tensor& bias) const {
    std::vector<float> values = candidate_.tuning.corrections.at({layer.weights, layer.data});
    const GraphView view(candidate_.model.subgraphs[subgraph_]);
    const std::span<const float> original = view.floats(view.input(layer.op.index, 2));
    if (values.size() != element_count(bias.shape)) {
      return;
    }
    if (original.size() == values.size()) {
      std::ranges::transform(values, original, values.begin(), std::plus{});
    }
    bias.data = Bytes::of(std::move(values));
    bias.data = encode_data(bias, Slot::Role::bias);
  }

  Candidate& candidate_;
  const Layout& layout_;
  const Quantized& quantized_;
  int subgraph_;
  Subgraph& graph_;  // Of the quantized model.
  Workers workers_;
  size_t sample_count_ = 0;
  std::optional<Stepper> in_float_;
  std::optional<Stepper> in_integers_;
};

}  // namespace

std::vector<Moments> refit_in_order(Candidate& candidate, std::span<const Samples> samples,
                                    const Workers& workers) {
  const Layout layout = assign(candidate.model, candidate.config);
  Quantized quantized = quantize_tuned(layout, candidate.ranges, candidate.tuning);
  std::vector<Moments> left = layers_of(candidate.model);
  for (const Samples& part : samples) {
    const GraphView view(candidate.model.subgraphs[part.entry.subgraph]);
    const auto is_left = [&](const Moments& layer) {
      return layer.op.subgraph != part.entry.subgraph || view.sole_reader(layer.weights.index) == absent ||
             !view.floats(layer.data).empty();
    };
    const auto taken = std::ranges::stable_partition(left, is_left);
    if (taken.empty() || !can_step(view.graph())) {
      continue;
    }
    Refitter refitter(candidate, layout, quantized, part, workers);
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
