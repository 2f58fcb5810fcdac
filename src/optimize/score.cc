#include "optimize/score.h"

#include <algorithm>
#include <cmath>

#include "measure/damage.h"
#include "measure/jackknife.h"
#include "measure/usage.h"
#include "target/targets.h"

namespace tqlint {
namespace {

/// One near tie among few samples changes with any noise, so agreement asks for no more than half the noise.
constexpr double most_db_for_agreement = 3;

/// By how much the noise may grow before a classifier's answers differ too often, where that is limited.
/// Close calls change in proportion to the noise's amplitude.
double agreement_over_db(const OutputMeasurement& output, const Budget& budget) {
  const Predictions& predictions = output.predictions;
  if (output.kind != OutputKind::classes || predictions.count == 0 || predictions.labelled > 0 ||
      output.metric.count > 0 || budget.is_set() || predictions.agreed == predictions.count) {
    return exact_db;
  }
  const double allowed = (1 - least_top1_agreement) * static_cast<double>(predictions.count);
  return 20 * std::log10(allowed / static_cast<double>(predictions.count - predictions.agreed));
}

void remove_noise(double db, OutputMeasurement& output) {
  const double factor = std::pow(10, -db / 10);
  output.deviation.noise *= factor;
  for (PartMeasurement& part : output.parts) {
    part.deviation.noise *= factor;
  }
}

}  // namespace

SafetyMargin Score::margin() const {
  if (!passes) {
    return SafetyMargin::fails;
  }
  if (over_limit_db >= safety_margin_db) {
    return SafetyMargin::full;
  }
  return over_limit_db >= safety_margin_db / 2 ? SafetyMargin::half : SafetyMargin::none;
}

Evaluator evaluator_for(const Candidate& start, std::vector<Samples> samples, const Budget& budget,
                        const Workers& workers, EvaluatorLimits limits) {
  if (!budget.max_drop_points) {
    std::ranges::transform(samples, samples.begin(), without_metric);
  }
  return {start.model, samples, rounding_of(start.config.device), workers, limits};
}

Score score_of(Evaluation outputs, const Budget& budget, size_t samples, double gain_db) {
  if (!outputs) {
    return {};
  }
  Measurements measured{.outputs = std::move(*outputs)};
  Score score{.worst_db = exact_db, .excess = 0, .over_limit_db = exact_db};
  for (OutputMeasurement& output : measured.outputs) {
    remove_noise(gain_db, output);
    if (!output.is_judged) {
      continue;
    }
    const Quality quality = quality_of(output, budget);
    const double signal_over_db = quality.db - limit_db(budget);
    const double over_limit_db = std::clamp(agreement_over_db(output, budget) + gain_db,
                                            signal_over_db - most_db_for_agreement, signal_over_db);
    const double safety_margin_db =
        (2 * standard_error(quality.jackknife)) + (overfitting_db / std::sqrt(static_cast<double>(samples)));
    score.worst_db = std::min(score.worst_db, quality.db);
    score.excess += std::pow(10, (limit_db(budget) - quality.db) / 10);
    if (over_limit_db - safety_margin_db < score.over_limit_db - score.safety_margin_db) {
      score.over_limit_db = over_limit_db;
      score.safety_margin_db = safety_margin_db;
    }
  }
  score.passes = find_damage(measured, budget).empty();
  return score;
}

}  // namespace tqlint
