#pragma once

#include <limits>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "dataset/samples.h"
#include "measure/checkpoint_cache.h"
#include "measure/measurements.h"
#include "ops/kernel_cache.h"
#include "quantize/answers.h"
#include "quantize/candidate.h"

namespace tqlint {

/// How each output fares. Nothing for a model that an operator stops.
using Evaluation = std::optional<std::vector<OutputMeasurement>>;

/// Work is counted in passes, each the whole model on all of an evaluator's samples. It is worked out from
/// shapes and not timed, so a bounded search ends at the same trial on any machine.
struct EvaluatorLimits {
  double passes = std::numeric_limits<double>::infinity();

  /// For each entry. Beyond it, the float model runs in each trial.
  size_t answer_bytes = Answers().room;

  /// For each entry. By default as much as the float model's constants: the kernels' copy of those is gone
  /// after the first trial, and checkpoints take its place.
  std::optional<size_t> checkpoint_bytes;
};

/// Tells how good one way to quantize a model is, for searches that try many. The float model runs once. A
/// config that comes to the same model as an earlier one does not run at all, and one that begins alike
/// resumes near the first operator that differs. None of that changes a figure.
class Evaluator {
 public:
  struct Work {
    size_t trials = 0;      ///< Those that were not answered from the cache.
    size_t float_runs = 0;  ///< Of the float model, each on one sample.
    double passes = 0;
  };

  /// `answers`, if there are any, are for each of the samples' entries.
  Evaluator(Model reference, std::span<const Samples> samples, Rounding rounding, Workers workers,
            EvaluatorLimits limits = {}, std::span<const Answers> answers = {});

  /// The candidate's model is the reference, or a rewrite of it that keeps its function and its indices.
  Evaluation evaluate(const Candidate& candidate);

  /// For a model that no config gives, such as one from another tool or a simulation.
  Evaluation evaluate(const Quantized& quantized);

  /// The same with no look in the cache. Throws OperatorError.
  std::vector<OutputMeasurement> outputs_of(const Quantized& quantized);

  const Work& work() const { return work_; }

  /// The share of its bound that is used up. At 1 a search should settle for what it has.
  double spent() const { return work_.passes / limits_.passes; }

 private:
  /// What is kept of one entry.
  struct Part {
    Samples samples;
    CheckpointCache checkpoints;
    Answers answers;
    KnownValues known;  ///< Of the float model, once it has been prepared.
  };

  Evaluation look_up_or_run(const Model& float_model, const Quantized& quantized);
  std::vector<OutputMeasurement> run(const Model& float_model, const Quantized& quantized,
                                     std::span<const Fingerprint> prints);
  std::vector<OutputMeasurement> run_part(Part& part, const Quantized& quantized, const Fingerprint& print);
  void count_work(double share);

  Model reference_;
  StableConstants constants_;
  Rounding rounding_;
  Workers workers_;
  EvaluatorLimits limits_;
  KernelCache kernels_;  // Of the reference, for as long as trials have no other constants.
  std::vector<Part> parts_;
  std::map<std::vector<size_t>, Evaluation> evaluations_;  // By the fingerprints of all subgraphs.
  Work work_;
};

}  // namespace tqlint
