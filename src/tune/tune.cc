#include "tune/tune.h"

#include <algorithm>

#include "base/text.h"
#include "quantize/assign.h"
#include "quantize/calibrate.h"
#include "rewrite/equalize.h"
#include "rewrite/norm_epsilon.h"
#include "rewrite/pool_as_mean.h"
#include "rewrite/proof.h"
#include "tune/cuts.h"
#include "tune/float_ends.h"
#include "tune/histograms.h"
#include "tune/refit.h"
#include "tune/rounding.h"

namespace tqlint {
namespace {

constexpr size_t most_samples = 256;

/// Less than this is chance.
constexpr double least_gain_db = 0.05;

/// Work on the float side is not quite free, so it has to halve the noise.
constexpr double least_gain_in_float_db = 3;

class Tuner {
 public:
  Tuner(Candidate start, std::span<const Samples> calibration, const Workers& workers)
      : calibration_(calibration),
        judge_(start.model, calibration, most_samples, {}, workers),
        proof_(calibration, workers),
        best_{std::move(start)},
        best_db_(judge_.steady_db(best_.candidate)) {}

  Tuned result() { return std::move(best_); }

  /// Both ends may be at fault together, so that neither gains alone.
  void try_float_ends() {
    const std::vector<FloatEnd> ends = float_ends(current().model, current().recipe);
    std::vector<FloatEnd> left;
    bool is_any_kept = false;
    for (const FloatEnd& end : ends) {
      if (try_in_float({&end, 1})) {
        is_any_kept = true;
      } else if (!end.is_join) {
        left.push_back(end);
      }
    }
    if (left.size() > 1 || (is_any_kept && !left.empty())) {
      try_in_float(left);
    }
  }

  void try_cuts() {
    Candidate trial = current();
    trial.tuning.cuts = cuts_of(trial.model, trial.ranges);
    if (const size_t count = trial.tuning.cuts.size()) {
      offer(std::move(trial),
            plan_fix("accuracy-loss", fmt::format("Cut the ranges of {} to what the next layer tells apart.",
                                                  counted(count, "tensor"))));
    }
  }

  void try_means() {
    Candidate trial = current();
    const std::optional<Fix> fix = pool_as_mean(trial.model);
    if (!fix || !is_proven(trial)) {
      return;
    }
    for (int subgraph = 0; subgraph < std::ssize(trial.model.subgraphs); ++subgraph) {
      trial.ranges.tensors.of_subgraph(subgraph).resize(trial.model.subgraphs[subgraph].tensors.size());
    }
    offer(std::move(trial), *fix);
  }

  void try_equalizing() {
    Candidate trial = current();
    const Workers& workers = judge_.workers();
    const std::optional<Fix> fix =
        equalize_channels(trial.model, channel_statistics(trial.model, calibration_, workers));
    if (!fix || !is_proven(trial)) {
      return;
    }
    trial.ranges = calibrate(trial.model, calibration_, workers);
    if (!trial.tuning.cuts.empty()) {
      trial.tuning.cuts = cuts_of(trial.model, trial.ranges);
    }
    offer(std::move(trial), *fix);
  }

  void try_epsilons() {
    Candidate trial = current();
    std::vector<Place> operators;
    for (const NormEpsilon& found : find_norm_epsilons(trial.model)) {
      if (found.guard.exists() && found.constant != absent) {
        trial.tuning.epsilons[{found.guard.subgraph, trial.model.op(found.guard).outputs.at(0)}] =
            found.constant;
        operators.push_back(found.op);
      }
    }
    if (!operators.empty()) {
      const std::string message =
          fmt::format("Raised the epsilon of {}, where it would round to zero, to one step.",
                      counted(operators.size(), "normalization"));
      offer(std::move(trial), plan_fix("norm-epsilon", message, operators));
    }
  }

  /// Rare large values often matter more than their squares say, so two degrees of caution are tried.
  void try_narrowing() {
    const auto histograms = histograms_of(current().model, current().ranges, current().tuning.cuts,
                                          judge_.samples(), judge_.workers());
    std::vector<Candidate> trials;
    for (const double caution : {2.0, 32.0}) {
      Candidate& trial = trials.emplace_back(current());
      for (const auto& [tensor, histogram] : histograms) {
        trial.tuning.narrowed[tensor] = best_range(histogram, caution);
      }
    }
    offer_best(std::move(trials),
               plan_fix("accuracy-loss", "Chose ranges by their error, and not by the extremes."));
  }

  /// Returns whether it was kept.
  bool try_refitting() {
    Candidate trial = current();
    trial.tuning.weights.clear();
    trial.tuning.corrections.clear();
    std::vector<Moments> left;
    try {
      left = refit_in_order(trial, judge_.samples(), judge_.workers());
    } catch (const Error&) {
      return false;  // Shapes vary by sample, or an integer kernel stops, which measuring will report.
    }
    if (trial.tuning.weights.empty()) {
      return false;
    }
    round_weights(assign(trial.model, trial.recipe),
                  float_moments(trial.model, std::move(left), judge_.samples(), judge_.workers()),
                  WeightRounding::compensated, judge_.workers(), trial.tuning);
    const std::string message = fmt::format(
        "Refitted the weights and biases of {}, so that their rounding errors offset each other and those of "
        "the layers before.",
        counted(trial.tuning.corrections.size(), "layer"));
    return offer(std::move(trial), plan_fix("accuracy-loss", message));
  }

  void try_rounding() {
    const std::vector<Moments> layers =
        float_moments(current().model, layers_of(current().model), judge_.samples(), judge_.workers());
    const Layout layout = assign(current().model, current().recipe);
    for (const WeightRounding rounding : {WeightRounding::compensated, WeightRounding::nearest}) {
      Candidate trial = current();
      round_weights(layout, layers, rounding, judge_.workers(), trial.tuning);
      const std::string count = counted(trial.tuning.corrections.size(), "layer");
      const std::string message =
          rounding == WeightRounding::compensated
              ? fmt::format(
                    "Rounded the weights of {} so that their errors offset each other, and corrected the "
                    "biases.",
                    count)
              : fmt::format("Corrected the biases of {} for the rounding of their weights.", count);
      if (trial.tuning.weights.empty() || offer(std::move(trial), plan_fix("accuracy-loss", message))) {
        return;
      }
    }
  }

 private:
  const Candidate& current() const { return best_.candidate; }

  bool is_proven(const Candidate& trial) { return proof_.judge(current().model, trial.model).holds; }

  Fix plan_fix(std::string rule, std::string message, std::span<const Place> operators = {}) const {
    Fix fix{Fix::Kind::plan, std::move(rule), std::move(message)};
    for (const Place op : operators) {
      fix.operators.push_back(current().model.op(op).origin);
    }
    return fix;
  }

  bool try_in_float(std::span<const FloatEnd> ends) {
    Candidate trial = current();
    std::vector<Place> operators;
    std::vector<std::string> parts;
    for (const FloatEnd& end : ends) {
      std::vector<std::string> names;
      for (const Place op : end.operators) {
        if (trial.recipe.precisions.try_emplace(op, TensorType::FLOAT32).second) {
          operators.push_back(op);
          names.push_back(name_of(trial.model.op(op)));
        }
      }
      parts.push_back(fmt::format("the {} at {}", listed(names), end.port));
    }
    const Fix fix = plan_fix(ends.front().is_join ? "concat-range" : "accuracy-loss",
                             fmt::format("Left {} on the float side.", listed(parts)), operators);
    return !operators.empty() && offer(std::move(trial), fix, least_gain_in_float_db);
  }

  bool offer(Candidate trial, const Fix& fix, double least_gain = least_gain_db) {
    std::vector<Candidate> trials;
    trials.push_back(std::move(trial));
    return offer_best(std::move(trials), fix, least_gain);
  }

  /// Keeps the best of some trials of one step, if it gains enough.
  bool offer_best(std::vector<Candidate> trials, Fix fix, double least_gain = least_gain_db) {
    std::vector<double> scores(trials.size());
    std::ranges::transform(trials, scores.begin(),
                           [&](const Candidate& trial) { return judge_.steady_db(trial); });
    const auto best = std::ranges::max_element(scores);
    const double gain = *best - best_db_;
    if (gain < least_gain) {
      return false;
    }
    fix.message +=
        best_db_ > Score{}.mean_db ? fmt::format(" That gained {:.1f} dB.", gain) : " The model now runs.";
    best_.fixes.push_back(std::move(fix));
    best_.candidate = std::move(trials[best - scores.begin()]);
    best_db_ = *best;
    return true;
  }

  std::span<const Samples> calibration_;
  Judge judge_;
  Proof proof_;
  Tuned best_;
  double best_db_;
};

}  // namespace

Tuned tune(Candidate start, std::span<const Samples> calibration, const TuneOptions& options) {
  Tuner tuner(std::move(start), calibration, options.workers);
  if (!options.float_model_only) {
    tuner.try_float_ends();
    tuner.try_cuts();
  }
  if (options.may_equalize) {
    tuner.try_equalizing();
  }
  tuner.try_means();
  if (!options.float_model_only) {
    tuner.try_epsilons();
    tuner.try_narrowing();
    if (!tuner.try_refitting()) {
      tuner.try_rounding();
    }
  }
  return tuner.result();
}

}  // namespace tqlint
