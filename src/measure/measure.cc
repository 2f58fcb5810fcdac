#include "measure/measure.h"

#include <algorithm>
#include <deque>

#include "measure/early_stopping.h"
#include "measure/evaluator.h"
#include "measure/lockstep.h"
#include "measure/output_comparison.h"
#include "measure/reals.h"

namespace tqlint {
namespace {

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

void add_errors(const PerTensor<TensorErrors>& sample, const PerTensor<WantedErrors>& wanted,
                std::vector<LayerMeasurement>& layers) {
  for (LayerMeasurement& layer : layers) {
    const TensorErrors& errors = sample[{layer.op.subgraph, layer.tensor}];
    layer.accumulated += errors.accumulated;
    // An operator runs alone for as long as any of its outputs needs that.
    if (wanted[{layer.op.subgraph, layer.tensor}] == WantedErrors::both) {
      layer.local += errors.local;
    }
    layer.largest_exp_sum = std::max(layer.largest_exp_sum, errors.largest_exp_sum);
  }
}

/// One thread's two models.
struct SessionPair {
  SessionPair(const Program& float_program, const Program& integer_program)
      : in_float(float_program), in_integers(integer_program), trace(float_program) {}

  Session in_float;
  Session in_integers;
  Trace trace;
};

/// Adds to the layers that `total` lists, and appends the entry's outputs.
void measure_entry(const Model& reference, const Quantized& quantized, const Samples& samples,
                   Rounding rounding, const Workers& workers, const std::map<Place, Range>& saturation,
                   const Observations* calibrated, Measurements& total) {
  const Workers team{samples.is_stream() ? 1 : workers.threads, workers.progress};
  const int subgraph = samples.entry.subgraph;
  const Lockstep lockstep = lockstep_of(reference, quantized, subgraph);
  const Program in_float(reference, subgraph, input_shapes(*samples.data), rounding, lockstep.kept_until);
  OutputComparison comparison(reference, in_float.schedule(subgraph).known, quantized, samples, rounding,
                              team.threads);
  const Program in_integers(quantized.model, subgraph, comparison.quantized_input_shapes(), rounding);
  std::deque<SessionPair> pairs;
  for (int thread = 0; thread < team.threads; ++thread) {
    pairs.emplace_back(in_float, in_integers);
  }

  const size_t count = samples.data->size();
  EarlyStopping stopping(quantized, subgraph, total.layers, count, calibrated);

  const auto measure_sample = [&](int thread, size_t sample) -> Merge {
    SessionPair& pair = pairs[thread];
    const bool continues = samples.step_of(sample) > 0;
    const std::vector<Value> reals = samples.data->sample(sample);
    LayerMeter meter(quantized.model, quantized.partners, pair.trace, saturation, stopping.wanted());
    pair.trace.clear();
    const bool is_recalled = stopping.operators_with_float() < lockstep.lead.size() &&
                             sample < calibrated->entries.front().answers.samples.size();
    const size_t with_float = is_recalled ? stopping.operators_with_float() : lockstep.lead.size();
    if (is_recalled) {
      for (const auto& [tensor, value] : calibrated->entries.front().small_tensors_of(sample)) {
        pair.trace.on_tensor({subgraph, tensor}, value);
      }
    }
    if (!is_recalled || with_float > 0) {
      pair.in_float.start_sample(sample, reals, pair.trace, continues);
    }
    pair.in_integers.start_sample(sample, comparison.quantized_inputs(thread, sample, reals), meter,
                                  continues);
    for (size_t op = 0; op < lockstep.lead.size(); ++op) {
      if (op < with_float) {
        pair.in_float.advance(lockstep.lead[op]);
      }
      pair.in_integers.advance(op + 1);
    }
    PerTensor<TensorErrors> errors = meter.take_errors();
    std::vector<Value> expected = answers_of(
        reference.subgraphs[subgraph],
        is_recalled ? calibrated->entries.front().answers.samples[sample] : pair.in_float.finish());
    OutputComparison::Result result =
        comparison.score(thread, sample, std::move(expected), pair.in_integers.finish(), errors);
    return [&, sample, errors = std::move(errors), result = std::move(result)] {
      if (!samples.uncounted.contains(sample)) {
        add_errors(errors, stopping.wanted(), total.layers);
      }
      stopping.add(errors);
      comparison.add(sample, result);
    };
  };
  for (size_t first = 0; first < count; stopping.end_round()) {
    const Progress of_all = [&](std::string_view stage, size_t done, size_t /*in_round*/) {
      if (team.progress) {
        team.progress(stage, first + done, count);
      }
    };
    for_each_in_order(
        {team.threads, of_all}, "measuring", stopping.round_end() - first,
        [&](int thread, size_t turn) { return measure_sample(thread, stopping.sample_at(first + turn)); });
    first = stopping.round_end();
  }
  total.samples += sample_count({&samples, 1});
  std::ranges::move(comparison.outputs(), std::back_inserter(total.outputs));
}

}  // namespace

Measurements measure(const Model& reference, const Quantized& quantized, std::span<const Samples> samples,
                     Rounding rounding, const Workers& workers, const std::map<Place, Range>& saturation,
                     const Observations* calibrated) {
  Measurements total{.layers = list_layers(quantized.model)};
  // Entries may share layers, a stream must not be broken, and a selection is judged by inner tensors.
  const bool may_stop_early =
      samples.size() == 1 && !samples.front().is_stream() && !has_selection(reference, samples.front().entry);
  for (const Samples& part : samples) {
    measure_entry(reference, quantized, part, rounding, workers, saturation,
                  may_stop_early ? calibrated : nullptr, total);
  }
  return total;
}

std::vector<OutputMeasurement> measure_outputs(const Model& reference, const Quantized& quantized,
                                               std::span<const Samples> samples, Rounding rounding,
                                               const Workers& workers, const Observations* calibrated) {
  std::vector<Answers> answers(samples.size(), {.room = 0});
  for (size_t entry = 0; calibrated != nullptr && entry < samples.size(); ++entry) {
    for (const std::vector<Value>& outputs : calibrated->entries[entry].answers.samples) {
      answers[entry].samples.push_back(
          answers_of(reference.subgraphs[samples[entry].entry.subgraph], outputs));
    }
  }
  return Evaluator(reference, samples, rounding, workers, {.checkpoint_bytes = 0}, answers)
      .outputs_of(quantized);
}

}  // namespace tqlint
