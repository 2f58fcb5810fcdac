#include "measure/evaluator.h"

#include <algorithm>

#include "measure/measure.h"
#include "measure/output_comparison.h"
#include "runtime/failure.h"

namespace tqlint {
namespace {

/// What a trial counts for however late it resumes, since the model has to be quantized and prepared.
constexpr double least_passes = 0.25;

size_t usual_checkpoint_bytes(const Model& model) {
  constexpr size_t least_bytes = size_t{2} << 20U;
  size_t bytes = 0;
  for (const Place tensor : tensor_places(model)) {
    bytes += model.tensor(tensor).data.size();
  }
  return std::max(bytes, least_bytes);
}

}  // namespace

Evaluator::Evaluator(Model reference, std::span<const Samples> samples, Rounding rounding, Workers workers,
                     EvaluatorLimits limits, std::span<const Answers> answers)
    : reference_(std::move(reference)),
      constants_(constants_in(reference_)),
      rounding_(rounding),
      workers_(std::move(workers)),
      limits_(limits) {
  const size_t checkpoint_bytes = limits.checkpoint_bytes.value_or(usual_checkpoint_bytes(reference_));
  for (const Samples& part : samples) {
    // In a stream, the inputs of one step depend on the outputs of the last.
    parts_.push_back({part,
                      {part.data->size(), part.is_stream() ? 0 : checkpoint_bytes},
                      answers.empty() ? Answers{limits.answer_bytes} : answers[parts_.size()]});
  }
}

Evaluation Evaluator::evaluate(const Candidate& candidate) {
  return look_up_or_run(candidate.model, quantize(candidate, workers_.threads));
}

Evaluation Evaluator::evaluate(const Quantized& quantized) {
  return look_up_or_run(reference_, quantized);
}

std::vector<OutputMeasurement> Evaluator::outputs_of(const Quantized& quantized) {
  return run(reference_, quantized, fingerprints_of(quantized, constants_));
}

Evaluation Evaluator::look_up_or_run(const Model& float_model, const Quantized& quantized) {
  const std::vector<Fingerprint> prints = fingerprints_of(quantized, constants_);
  std::vector<size_t> key(prints.size());
  std::ranges::transform(prints, key.begin(), &Fingerprint::whole);
  if (const auto found = evaluations_.find(key); found != evaluations_.end()) {
    return found->second;
  }
  Evaluation evaluation;
  try {
    evaluation = run(float_model, quantized, prints);
  } catch (const OperatorError&) {
    count_work(1);
  }
  evaluations_.emplace(std::move(key), evaluation);
  return evaluation;
}

void Evaluator::count_work(double share) {
  work_.passes += std::max(share, least_passes) / static_cast<double>(parts_.size());
}

std::vector<OutputMeasurement> Evaluator::run(const Model& float_model, const Quantized& quantized,
                                              std::span<const Fingerprint> prints) {
  ++work_.trials;
  std::vector<OutputMeasurement> outputs;
  for (Part& part : parts_) {
    const Samples& samples = part.samples;
    if (has_selection(reference_, samples.entry)) {
      std::ranges::move(measure(float_model, quantized, {&samples, 1}, rounding_, workers_).outputs,
                        std::back_inserter(outputs));
      work_.float_runs += samples.data->size();
      count_work(1);
    } else {
      std::ranges::move(run_part(part, quantized, prints[samples.entry.subgraph]),
                        std::back_inserter(outputs));
    }
  }
  return outputs;
}

std::vector<OutputMeasurement> Evaluator::run_part(Part& part, const Quantized& quantized,
                                                   const Fingerprint& print) {
  const Samples& samples = part.samples;
  const size_t count = samples.data->size();
  const int subgraph = samples.entry.subgraph;
  const Workers team{samples.is_stream() ? 1 : workers_.threads, workers_.progress};

  KernelCache* const cache =
      std::ranges::includes(constants_, constants_in(quantized.model)) ? &kernels_ : nullptr;
  if (cache == nullptr) {
    kernels_ = {};  // Memory is not to hold two sets of packed weights.
  }

  // The state of a stream comes from all its earlier steps, so its answers serve only if all were kept.
  const size_t kept = part.answers.samples.size();
  const size_t recalled = samples.is_stream() && kept < count ? 0 : kept;
  std::optional<Runner> in_float;
  if (recalled < count || part.known.empty()) {
    in_float.emplace(reference_, subgraph, input_shapes(*samples.data), rounding_, team.threads);
    part.known = in_float->schedule().known;
  }
  OutputComparison comparison(reference_, part.known, quantized, samples, rounding_, team.threads);
  Runner runner(quantized.model, subgraph, comparison.quantized_input_shapes(), rounding_, team.threads,
                cache);
  CheckpointCache::Route route = part.checkpoints.route_for(print, runner);
  const size_t first = route.from.next;
  const size_t stop = std::max(first, route.save_at);
  route.from.samples.resize(count);

  Checkpoint reached{.next = stop};
  part.answers.samples.reserve(count);  // The workers read the first while more are added.
  const std::span<const std::vector<Value>> answers = part.answers.samples;
  for_each_in_order(team, "comparing outputs", count, [&](int thread, size_t sample) -> Merge {
    const bool continues = samples.step_of(sample) > 0;
    const bool is_recalled = sample < recalled;
    const std::vector<Value> reals =
        is_recalled && first > 0 ? std::vector<Value>() : samples.data->sample(sample);
    std::vector<Value> expected =
        is_recalled ? answers[sample]
                    : answers_of(in_float->graph(),
                                 in_float->finish(thread, sample, 0, in_float->start(reals), continues));
    LiveTensors live = first > 0 ? std::move(route.from.samples[sample])
                                 : runner.start(comparison.quantized_inputs(thread, sample, reals));
    if (stop > first) {
      runner.advance(thread, sample, first, stop, live);
    }
    OutputComparison::Result result =
        comparison.score(thread, sample, expected, runner.finish(thread, sample, stop, live, continues));
    return [&, sample, result = std::move(result), expected = std::move(expected),
            live = stop > first ? std::move(live) : LiveTensors()] {
      comparison.add(sample, result);
      reached.samples.push_back(live);
      part.answers.add(sample, expected);
    };
  });

  if (stop > first) {
    part.checkpoints.save(print, reached);
  }
  work_.float_runs += count - recalled;
  count_work(1 - runner.share_before(first));
  return comparison.outputs();
}

}  // namespace tqlint
