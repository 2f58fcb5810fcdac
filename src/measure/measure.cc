#include "measure/measure.h"

#include <algorithm>
#include <deque>

#include "measure/layer_meter.h"
#include "measure/outputs.h"
#include "measure/reals.h"
#include "runtime/session.h"

namespace tqlint {
namespace {

/// For each of the quantized model's ports, the position of its partner among the float model's.
std::vector<size_t> partner_positions(const std::vector<Port>& ports, const PerTensor<int>& partners,
                                      const std::vector<int>& reference_tensors) {
  std::vector<size_t> positions;
  for (const Port& port : ports) {
    const auto found = std::ranges::find(reference_tensors, partners[port.tensor]);
    if (found == reference_tensors.end()) {
      fail("'{}' has no counterpart in the float model", port.name);
    }
    positions.push_back(found - reference_tensors.begin());
  }
  return positions;
}

template <class T>
std::vector<T> picked(const std::vector<T>& items, const std::vector<size_t>& positions) {
  std::vector<T> result;
  result.reserve(positions.size());
  for (const size_t position : positions) {
    result.push_back(items[position]);
  }
  return result;
}

Entry entry_at(const Model& model, int subgraph) {
  for (Entry& entry : entries_of(model)) {
    if (entry.subgraph == subgraph) {
      return std::move(entry);
    }
  }
  fail("the quantized model has no signature for subgraph {}", subgraph);
}

/// One entry of both models, prepared.
class Bench {
 public:
  struct Result {
    PerTensor<TensorErrors> errors;
    std::vector<OutputMeasurement> outputs;
  };

  Bench(const Model& reference, const Quantized& quantized, const Samples& samples, Rounding rounding,
        int threads)
      : quantized_(quantized),
        samples_(samples),
        graph_(reference.subgraphs[samples.entry.subgraph]),
        entry_(entry_at(quantized.model, samples.entry.subgraph)),
        input_positions_(partner_positions(entry_.inputs, quantized.partners, graph_.inputs)),
        output_positions_(partner_positions(entry_.outputs, quantized.partners, graph_.outputs)),
        in_float_(reference, entry_.subgraph, input_shapes(*samples.data), rounding),
        in_integers_(quantized.model, entry_.subgraph, picked(input_shapes(*samples.data), input_positions_),
                     rounding) {
    for (const size_t position : output_positions_) {
      is_classifier_.push_back(samples.data->labelled_output() == position ||
                               gives_probabilities(reference, samples.entry.outputs[position].tensor));
    }
    for (int thread = 0; thread < threads; ++thread) {
      workspaces_.emplace_back(in_float_, in_integers_);
    }
  }

  const Entry& entry() const { return entry_; }

  Result run(int thread, size_t sample) {
    Workspace& space = workspaces_[thread];
    const std::vector<Value> reals = samples_.data->sample(sample);
    space.trace.clear();
    const std::vector<Value> expected = space.in_float.run_sample(sample, reals, space.trace);

    std::vector<Value> inputs = picked(reals, input_positions_);
    for (size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = as_input(quantized_.model.tensor(entry_.inputs[i].tensor), inputs[i]);
    }
    LayerMeter meter(quantized_.model, quantized_.partners, space.trace);
    const std::vector<Value> found = space.in_integers.run_sample(sample, inputs, meter);

    Result result{meter.take_errors(), std::vector<OutputMeasurement>(found.size())};
    for (size_t i = 0; i < found.size(); ++i) {
      const size_t position = output_positions_[i];
      const bool has_label = samples_.data->labelled_output() == position;
      measure_output({graph_.tensors[graph_.outputs[position]], expected[position]},
                     {quantized_.model.tensor(entry_.outputs[i].tensor), found[i]}, is_classifier_[i],
                     has_label ? samples_.data->label(sample) : std::nullopt, result.outputs[i]);
    }
    return result;
  }

 private:
  struct Workspace {
    Workspace(const Program& float_program, const Program& integer_program)
        : in_float(float_program), in_integers(integer_program), trace(float_program.model()) {}

    Session in_float;
    Session in_integers;
    Trace trace;
  };

  const Quantized& quantized_;
  const Samples& samples_;
  const Subgraph& graph_;
  Entry entry_;
  std::vector<size_t> input_positions_;
  std::vector<size_t> output_positions_;
  std::vector<bool> is_classifier_;
  Program in_float_;
  Program in_integers_;
  std::deque<Workspace> workspaces_;
};

/// Operators that only turn constants into constants, as with float16 weights, are no layers.
std::vector<LayerMeasurement> list_layers(const Model& model) {
  std::vector<LayerMeasurement> layers;
  for (const Place place : operator_places(model)) {
    const Operator& op = model.op(place);
    const Subgraph& graph = model.subgraphs[place.subgraph];
    const bool unpacks = op.code == OpCode::DEQUANTIZE || op.code == OpCode::DENSIFY;
    if (unpacks && op.input(0) != absent && graph.tensors[op.input(0)].is_constant()) {
      continue;
    }
    for (const int output : op.outputs) {
      if (is_real_valued(graph.tensors[output])) {
        layers.push_back({.op = place, .tensor = output});
      }
    }
  }
  return layers;
}

}  // namespace

Measurements measure(const Model& reference, const Quantized& quantized, std::span<const Samples> samples,
                     Rounding rounding, const Workers& workers) {
  Measurements total{.layers = list_layers(quantized.model)};
  for (const Samples& part : samples) {
    Bench bench(reference, quantized, part, rounding, workers.threads);
    const size_t first_output = total.outputs.size();
    for (const Port& port : bench.entry().outputs) {
      total.outputs.push_back({.signature = bench.entry().key, .port = port});
    }
    total.samples += part.data->size();

    for_each_in_order(workers, "measuring", part.data->size(), [&](int thread, size_t sample) -> Merge {
      return [&, result = bench.run(thread, sample)] {
        for (LayerMeasurement& layer : total.layers) {
          const TensorErrors& errors = result.errors[{layer.op.subgraph, layer.tensor}];
          layer.accumulated += errors.accumulated;
          layer.local += errors.local;
        }
        for (size_t i = 0; i < result.outputs.size(); ++i) {
          total.outputs[first_output + i].deviation += result.outputs[i].deviation;
          total.outputs[first_output + i].choices += result.outputs[i].choices;
        }
      };
    });
  }
  return total;
}

}  // namespace tqlint
