#include "optimize/tuning/tune.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <variant>

#include "base/error.h"
#include "base/text.h"
#include "measure/in_memory.h"
#include "measure/jackknife.h"
#include "optimize/choices.h"
#include "optimize/trial_samples.h"
#include "optimize/tuning/estimate.h"
#include "optimize/tuning/float_ends.h"
#include "optimize/tuning/headroom.h"
#include "optimize/tuning/steps.h"
#include "optimize/tuning/table_smoothing.h"
#include "optimize/tuning/weight_precision.h"
#include "quantize/calibrate.h"
#include "rewrite/proof.h"

namespace tqlint {
namespace {

constexpr double least_gain_db = 0.05;

/// Work on the float side is not quite free, so it has to halve the noise.
constexpr double least_gain_in_float_db = 3;

/// Cross-validation takes another fit, so it is for a step of which chance may hide a gain of this much.
constexpr double gain_worth_a_second_fit_db = 0.5;

/// Of a trial over the candidate so far, on samples that the trial's step was not fitted to.
struct Gain {
  double db = 0;
  double standard_error = 0;
  double values = 0;  ///< As `Estimate` has them.

  bool is_inconclusive() const {
    const bool is_sure = db >= 2 * standard_error && exceeds_chance();
    return !is_sure && db + (2 * standard_error) > gain_worth_a_second_fit_db;
  }

  /// A mean square of n values has a relative variance of 2 / n, and a gain is the ratio of two. That holds
  /// where the samples are too few to tell their own spread.
  bool exceeds_chance() const { return db >= std::max(least_gain_db, 20 / std::log(10) / std::sqrt(values)); }
};

Gain gain_of(const Estimate& trial, const Estimate& before) {
  return {trial.db - before.db, standard_error_of_difference(trial.jackknife, before.jackknife),
          trial.values};
}

Gain pooled(const Gain& first, const Gain& second) {
  const double values = first.values + second.values;
  const double share = second.values / values;
  return {std::lerp(first.db, second.db, share),
          std::hypot((1 - share) * first.standard_error, share * second.standard_error), values};
}

bool keeps_function(const Candidate& before, const Candidate& after, const Fix& fix, Proof& proof) {
  return fix.kind != Fix::Kind::graph || proof.judge(before.model, after.model).holds;
}

Fitting fitting_to(std::span<const Samples> samples, const Model& model, const Workers& workers) {
  constexpr size_t most_kept_bytes = size_t{32} << 20U;
  std::vector<Samples> few = trial_samples(model, samples, most_tuning_samples);
  for (Samples& part : few) {
    part.data = kept_in_memory(part.data, most_kept_bytes / few.size());
  }
  return {std::move(few), workers};
}

class Tuner {
 public:
  Tuner(Candidate start, const Split& samples, bool will_smooth, const Workers& workers)
      : workers_(workers),
        will_smooth_(will_smooth),
        fitting_(fitting_to(samples.fitting, start.model, workers)),
        validation_(fitting_to(samples.validation, start.model, workers)),
        on_fitting_(evaluator_for_tuning(start, fitting_.samples(), workers)),
        on_validation_(evaluator_for_tuning(start, validation_.samples(), workers)),
        proof_(samples.tuning, workers),
        best_{std::move(start)},
        figure_(validated(best_.candidate)) {}

  Tuned result() { return std::move(best_); }

  /// Both ends may be at fault together, so that neither gains alone.
  void try_float_ends() {
    const std::vector<FloatEnd> ends = float_ends(best_.candidate.model, best_.candidate.config);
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

  /// Keeps the best of a step's trials, if it gains.
  void try_step(Step step) {
    Proposal proposal = step(best_.candidate, fitting_);
    if (proposal.trials.empty()) {
      return;
    }

    std::vector<Estimate> figures;
    figures.reserve(proposal.trials.size());
    for (const Candidate& trial : proposal.trials) {
      figures.push_back(validated(trial));
    }
    const size_t best = std::ranges::max_element(figures, {}, &Estimate::db) - figures.begin();
    Gain gain = gain_of(figures[best], figure_);
    if (gain.is_inconclusive()) {
      gain = pooled(gain, gain_with_parts_swapped(step, best));
    }
    if (gain.exceeds_chance() && fits(proposal.trials[best]) &&
        keeps_function(best_.candidate, proposal.trials[best], proposal.fix, proof_)) {
      keep(std::move(proposal.trials[best]), std::move(figures[best]), std::move(proposal.fix), gain);
    }
  }

  /// Calibration saw the validation samples, so none of them passes a range. The trial therefore calibrates
  /// on one part and runs on the other, and then the other way round, since the widest sample is in only one.
  void try_headroom() {
    Candidate trial = best_.candidate;
    std::optional<Fix> fix = add_headroom(trial);
    if (!fix) {
      return;
    }
    const auto gain_from = [&](std::span<const Samples> calibrated_on, Evaluator& on_others) {
      Candidate narrow = best_.candidate;
      narrow.ranges = calibrate(narrow.model, calibrated_on, workers_);
      Candidate wider = narrow;
      add_headroom(wider);
      return gain_of(estimate(on_others, wider), estimate(on_others, narrow));
    };
    const Gain first = gain_from(fitting_.samples(), on_validation_);
    const Gain gain =
        first.exceeds_chance() ? first : pooled(first, gain_from(validation_.samples(), on_fitting_));
    if (gain.exceeds_chance()) {
      Estimate figure = validated(trial);
      keep(std::move(trial), std::move(figure), std::move(*fix), gain,
           " where a part of the samples set the ranges for the rest");
    }
  }

  void try_smoothing() {
    will_smooth_ = false;
    figure_ = validated(best_.candidate);
    try_step(smoothing);
  }

 private:
  /// No step takes the file past the device's limit, or further past it.
  bool fits(const Candidate& trial) const {
    const std::optional<size_t> limit = trial.config.device.max_file_bytes;
    return !limit || file_size_of(trial) <= std::max(*limit, file_size_of(best_.candidate));
  }

  /// The noise that smoothing will remove would hide what the steps before it gain.
  Candidate as_judged(const Candidate& candidate, Fitting& fitted_to) const {
    return will_smooth_ ? smoothed(candidate, fitted_to) : candidate;
  }

  Estimate validated(const Candidate& candidate) {
    return estimate(on_validation_, as_judged(candidate, fitting_));
  }

  /// The second fold of a cross-validation. It only adds evidence: what is kept never saw a validation
  /// sample.
  Gain gain_with_parts_swapped(Step step, size_t trial) {
    const Proposal proposal = step(best_.candidate, validation_);
    if (trial >= proposal.trials.size()) {
      return {};
    }
    return gain_of(estimate(on_fitting_, as_judged(proposal.trials[trial], validation_)),
                   estimate(on_fitting_, as_judged(best_.candidate, validation_)));
  }

  bool try_in_float(std::span<const FloatEnd> ends) {
    Candidate trial = best_.candidate;
    Fix fix{Fix::Kind::plan, ends.front().is_join ? "concat-range" : "accuracy-loss"};
    std::vector<std::string> parts;
    for (const FloatEnd& end : ends) {
      std::vector<std::string> names;
      for (const Place op : end.operators) {
        if (trial.config.overrides.try_emplace(op, float_scheme).second) {
          fix.operators.push_back(trial.model.op(op).origin);
          names.push_back(name_of(trial.model.op(op)));
        }
      }
      parts.push_back(fmt::format("the {} at {}", listed(names), end.port));
    }
    if (fix.operators.empty()) {
      return false;
    }
    Estimate figure = validated(trial);
    const Gain gain = gain_of(figure, figure_);
    if (gain.db < least_gain_in_float_db || !gain.exceeds_chance() || !fits(trial)) {
      return false;
    }
    fix.message = fmt::format("Kept {} in float.", listed(parts));
    keep(std::move(trial), std::move(figure), std::move(fix), gain);
    return true;
  }

  void keep(Candidate trial, Estimate figure, Fix fix, const Gain& gain, std::string_view where = "") {
    fix.message += figure_.db > -exact_db ? fmt::format(" That gained {:.1f} dB of SQNR{}.", gain.db, where)
                                          : " The model now runs.";
    best_.fixes.push_back(std::move(fix));
    best_.candidate = std::move(trial);
    figure_ = std::move(figure);
  }

  Workers workers_;
  bool will_smooth_;
  Fitting fitting_;
  Fitting validation_;
  Evaluator on_fitting_;
  Evaluator on_validation_;
  Proof proof_;
  Tuned best_;
  Estimate figure_;  // Of `best_`, on the validation samples.
};

/// A step in its place among the others.
struct Turn {
  /// `Tuner::try_step` judges it, unless it needs a way of its own.
  std::variant<Step, void (Tuner::*)()> step;
  bool equalizes = false;     ///< Saved ranges would not fit the result.
  bool is_for_float = false;  ///< It is worth taking in a float model that is quantized elsewhere.
  bool is_quick = false;      ///< It does not depend on the layers' schemes.
};

constexpr std::array turns{
    Turn{&Tuner::try_float_ends},
    Turn{.step = saturation_clipping, .is_quick = true},
    Turn{.step = equalization, .equalizes = true, .is_for_float = true, .is_quick = true},
    Turn{.step = attention_equalization, .equalizes = true, .is_for_float = true},
    Turn{.step = equalization_through_gates, .equalizes = true},
    Turn{.step = pools_as_means, .is_for_float = true, .is_quick = true},
    Turn{.step = raised_epsilons, .is_quick = true},
    Turn{.step = &Tuner::try_smoothing, .equalizes = true},
    Turn{.step = &Tuner::try_headroom, .equalizes = true},
    Turn{clipping},
    Turn{mixed_weight_precision},
    // Any sooner, the noise of the other layers would hide what it gains.
    Turn{.step = table_smoothing, .equalizes = true},
    Turn{refitted_weights},
};

}  // namespace

Tuned tune(Candidate start, const Split& samples, const TuneOptions& options) {
  Tuner tuner(std::move(start), samples, options.may_equalize && !options.float_model_only, options.workers);
  for (const Turn& turn : turns) {
    if ((turn.equalizes && !options.may_equalize) || (options.float_model_only && !turn.is_for_float)) {
      continue;
    }
    if (const Step* step = std::get_if<Step>(&turn.step)) {
      tuner.try_step(*step);
    } else {
      std::invoke(std::get<1>(turn.step), tuner);
    }
  }
  return tuner.result();
}

Candidate quickly_tuned(Candidate start, const Split& samples, const TuneOptions& options) {
  Fitting fitting = fitting_to(samples.fitting, start.model, options.workers);
  Proof proof(samples.tuning, options.workers);
  for (const Turn& turn : turns) {
    if (!turn.is_quick || (turn.equalizes && !options.may_equalize)) {
      continue;
    }
    Proposal proposal = std::get<Step>(turn.step)(start, fitting);
    if (!proposal.trials.empty() && keeps_function(start, proposal.trials.front(), proposal.fix, proof)) {
      start = std::move(proposal.trials.front());
    }
  }
  return start;
}

std::optional<Candidate> equalized_through_gates(const Candidate& start, const Split& samples,
                                                 const TuneOptions& options) {
  if (!options.may_equalize) {
    return std::nullopt;
  }
  Fitting fitting = fitting_to(samples.fitting, start.model, options.workers);
  Proposal proposal = equalization_through_gates(start, fitting);
  return proposal.trials.empty() ? std::nullopt : std::optional(std::move(proposal.trials.front()));
}

}  // namespace tqlint
