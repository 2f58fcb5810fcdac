#include "measure/measure.h"

#include <algorithm>
#include <deque>
#include <set>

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

/// What the operators that read a float tensor are given in its place: its last conversion.
int last_holder(const Quantized& quantized, int subgraph, int partner) {
  const Subgraph& graph = quantized.model.subgraphs[subgraph];
  std::vector<int> written = graph.inputs;
  for (const Operator& op : graph.operators) {
    written.insert(written.end(), op.outputs.begin(), op.outputs.end());
  }
  std::erase_if(written, [&](int tensor) { return quantized.partners[{subgraph, tensor}] != partner; });
  return written.empty() ? absent : written.back();
}

/// The same tensors in the quantized model, each once.
std::vector<int> last_holders(const Quantized& quantized, int subgraph, const std::vector<int>& partners) {
  std::set<int> holders;
  for (const int partner : partners) {
    holders.insert(last_holder(quantized, subgraph, partner));
  }
  holders.erase(absent);
  return {holders.begin(), holders.end()};
}

/// How one output is judged.
struct Judging {
  bool is_classifier = false;
  Partition partition;
  Candidates candidates;  ///< In the quantized model.

  bool is_selection() const { return !candidates.boxes.empty() || !candidates.scores.empty(); }
};

void add_sample(const OutputMeasurement& sample, OutputMeasurement& total) {
  total.deviation += sample.deviation;
  total.choices += sample.choices;
  total.parts.resize(std::max(total.parts.size(), sample.parts.size()));
  for (size_t i = 0; i < sample.parts.size(); ++i) {
    total.parts[i].deviation += sample.parts[i].deviation;
  }
}

/// One entry of both models, prepared.
class Bench {
 public:
  struct Result {
    PerTensor<TensorErrors> errors;
    std::vector<OutputMeasurement> outputs;
  };

  Bench(const Model& reference, const Quantized& quantized, const Samples& samples, Rounding rounding,
        int threads, const std::map<Place, Range>& cuts)
      : quantized_(quantized),
        cuts_(cuts),
        samples_(samples),
        graph_(reference.subgraphs[samples.entry.subgraph]),
        entry_(entry_at(quantized.model, samples.entry.subgraph)),
        input_positions_(partner_positions(entry_.inputs, quantized.partners, graph_.inputs)),
        output_positions_(partner_positions(entry_.outputs, quantized.partners, graph_.outputs)),
        in_float_(reference, entry_.subgraph, input_shapes(*samples.data), rounding),
        in_integers_(quantized.model, entry_.subgraph, picked(input_shapes(*samples.data), input_positions_),
                     rounding) {
    for (const size_t position : output_positions_) {
      const Place output = samples.entry.outputs[position].tensor;
      const Candidates candidates = candidates_behind(reference, output);
      judging_.push_back(
          {samples.data->labelled_output() == position || gives_probabilities(reference, output),
           Partition(reference, output, in_float_.schedule(output.subgraph).known),
           {last_holders(quantized, output.subgraph, candidates.boxes),
            last_holders(quantized, output.subgraph, candidates.scores)}});
    }
    for (int thread = 0; thread < threads; ++thread) {
      workspaces_.emplace_back(in_float_, in_integers_);
    }
  }

  const Entry& entry() const { return entry_; }

  Result run(int thread, size_t sample, bool watches_layers) {
    const bool watches = watches_layers || std::ranges::any_of(judging_, &Judging::is_selection);
    Observer idle;
    Workspace& space = workspaces_[thread];
    const std::vector<Value> reals = samples_.data->sample(sample);
    space.trace.clear();
    const std::vector<Value> expected =
        space.in_float.run_sample(sample, reals, watches ? space.trace : idle);

    std::vector<Value> inputs = picked(reals, input_positions_);
    for (size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = as_input(quantized_.model.tensor(entry_.inputs[i].tensor), inputs[i]);
    }
    LayerMeter meter(quantized_.model, quantized_.partners, space.trace, cuts_);
    const std::vector<Value> found = space.in_integers.run_sample(sample, inputs, watches ? meter : idle);

    Result result{meter.take_errors(), std::vector<OutputMeasurement>(found.size())};
    for (size_t i = 0; i < found.size(); ++i) {
      const size_t position = output_positions_[i];
      const bool has_label = samples_.data->labelled_output() == position;
      measure_output({graph_.tensors[graph_.outputs[position]], expected[position]},
                     {quantized_.model.tensor(entry_.outputs[i].tensor), found[i]}, judging_[i].partition,
                     judging_[i].is_classifier, has_label ? samples_.data->label(sample) : std::nullopt,
                     result.outputs[i]);
      if (judging_[i].is_selection()) {
        result.outputs[i].parts = {pooled(judging_[i].candidates.boxes, result.errors),
                                   pooled(judging_[i].candidates.scores, result.errors)};
      }
    }
    return result;
  }

  /// Names the sums for an output.
  OutputMeasurement finish(size_t output, OutputMeasurement sums) const {
    sums.signature = entry_.key;
    sums.port = entry_.outputs[output];
    sums.is_selection = judging_[output].is_selection();
    if (!sums.is_selection) {
      sums.parts = judging_[output].partition.finish(std::move(sums.parts));
    } else if (!sums.parts.empty()) {
      sums.parts.front().name = "the boxes that it is chosen from";
      sums.parts.back().name = "the scores that it is chosen by";
    }
    return sums;
  }

 private:
  PartMeasurement pooled(const std::vector<int>& tensors, const PerTensor<TensorErrors>& errors) const {
    PartMeasurement part;
    for (const int tensor : tensors) {
      part.deviation += errors[{entry_.subgraph, tensor}].accumulated;
    }
    return part;
  }

  struct Workspace {
    Workspace(const Program& float_program, const Program& integer_program)
        : in_float(float_program), in_integers(integer_program), trace(float_program.model()) {}

    Session in_float;
    Session in_integers;
    Trace trace;
  };

  const Quantized& quantized_;
  const std::map<Place, Range>& cuts_;
  const Samples& samples_;
  const Subgraph& graph_;
  Entry entry_;
  std::vector<size_t> input_positions_;
  std::vector<size_t> output_positions_;
  std::vector<Judging> judging_;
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

/// Adds to the layers that `total` lists, and appends the entry's outputs.
void measure_entry(Bench& bench, size_t samples, const Workers& workers, Measurements& total) {
  const bool watches_layers = !total.layers.empty();
  std::vector<OutputMeasurement> outputs(bench.entry().outputs.size());
  for_each_in_order(workers, watches_layers ? "measuring" : "comparing outputs", samples,
                    [&](int thread, size_t sample) -> Merge {
                      return [&, result = bench.run(thread, sample, watches_layers)] {
                        for (LayerMeasurement& layer : total.layers) {
                          const TensorErrors& errors = result.errors[{layer.op.subgraph, layer.tensor}];
                          layer.accumulated += errors.accumulated;
                          layer.local += errors.local;
                          layer.largest_exp_sum = std::max(layer.largest_exp_sum, errors.largest_exp_sum);
                        }
                        for (size_t i = 0; i < outputs.size(); ++i) {
                          add_sample(result.outputs[i], outputs[i]);
                        }
                      };
                    });
  total.samples += samples;
  for (size_t i = 0; i < outputs.size(); ++i) {
    total.outputs.push_back(bench.finish(i, std::move(outputs[i])));
  }
}

void measure_entries(const Model& reference, const Quantized& quantized, std::span<const Samples> samples,
                     Rounding rounding, const Workers& workers, const std::map<Place, Range>& cuts,
                     Measurements& total) {
  for (const Samples& part : samples) {
    Bench bench(reference, quantized, part, rounding, workers.threads, cuts);
    measure_entry(bench, part.data->size(), workers, total);
  }
}

}  // namespace

Measurements measure(const Model& reference, const Quantized& quantized, std::span<const Samples> samples,
                     Rounding rounding, const Workers& workers, const std::map<Place, Range>& cuts) {
  Measurements total{.layers = list_layers(quantized.model)};
  measure_entries(reference, quantized, samples, rounding, workers, cuts, total);
  return total;
}

std::vector<OutputMeasurement> measure_outputs(const Model& reference, const Quantized& quantized,
                                               std::span<const Samples> samples, Rounding rounding,
                                               const Workers& workers) {
  Measurements total;
  measure_entries(reference, quantized, samples, rounding, workers, {}, total);
  return std::move(total.outputs);
}

}  // namespace tqlint
