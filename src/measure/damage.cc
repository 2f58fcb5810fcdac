#include "measure/damage.h"

#include <algorithm>
#include <cmath>

namespace tqlint {
namespace {

double share(size_t part, size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// The share of a few boxes is mostly chance.
constexpr size_t fewest_boxes = 20;

/// McNemar's test: rounding flips some answers each way, and a real loss flips clearly more the wrong way.
bool beyond_chance(const Choices& choices) {
  const auto lost = static_cast<double>(choices.lost);
  const auto gained = static_cast<double>(choices.gained);
  return lost - gained > 2 * std::sqrt(lost + gained);
}

double least_share(OutputKind kind) {
  return kind == OutputKind::detection ? least_surviving_boxes : least_agreement;
}

bool loses_choices(const OutputMeasurement& output, const Standing& standing, const Budget& budget) {
  const Choices& choices = output.choices;
  const double drop = drop_points(output).value_or(0);
  if (budget.is_set()) {
    return budget.max_drop_points && drop > *budget.max_drop_points;
  }
  if (output.metric.count > 0 && drop > most_drop_points) {
    return true;
  }
  if (standing.is_share) {
    return share(choices.agreed, choices.count) < least_share(output.kind);
  }
  return choices.labelled > 0 && drop > most_drop_points && beyond_chance(choices);
}

double agreement_db(const Choices& choices, OutputKind kind) {
  // Half a wrong answer keeps the figure finite when there is none.
  const double wrong = std::max(static_cast<double>(choices.count - choices.agreed), 0.5);
  const double allowed = (1 - least_share(kind)) * static_cast<double>(choices.count);
  return least_sqnr_db + (10 * std::log10(allowed / wrong));
}

}  // namespace

std::optional<double> drop_points(const OutputMeasurement& output) {
  const Choices& choices = output.choices;
  if (const MetricSums& metric = output.metric; metric.count > 0) {
    return 100 * (metric.in_float - metric.quantized) / static_cast<double>(metric.count);
  }
  if (choices.labelled > 0) {
    return 100 * (share(choices.lost, choices.labelled) - share(choices.gained, choices.labelled));
  }
  return choices.count > 0 ? std::optional(100 * share(choices.count - choices.agreed, choices.count))
                           : std::nullopt;
}

Standing standing_of(const OutputMeasurement& output, const Budget& budget) {
  const auto db_of = [&](const Deviation& deviation) {
    return budget.min_sqnr_db ? deviation.sqnr_db() : deviation.centred_sqnr_db();
  };
  const bool has_share = output.is_selection
                             ? output.kind == OutputKind::detection && output.choices.count >= fewest_boxes
                             : output.holds_integers && output.choices.count > 0;
  Standing standing{
      .choices = output.choices, .kind = output.kind, .is_share = has_share && !budget.min_sqnr_db};
  if (standing.is_share) {
    standing.db = agreement_db(output.choices, output.kind);
    return standing;
  }
  standing.db = db_of(output.is_selection ? Deviation{} : output.deviation);
  if (output.is_selection || !budget.min_sqnr_db) {
    for (const PartMeasurement& part : output.parts) {
      if (db_of(part.deviation) < standing.db) {
        standing.db = db_of(part.deviation);
        standing.part = part.name;
      }
    }
  }
  return standing;
}

double limit_db(const Budget& budget) {
  return budget.min_sqnr_db.value_or(least_sqnr_db);
}

std::vector<Damage> find_damage(const Measurements& measurements, const Budget& budget) {
  std::vector<Damage> found;
  const bool judges_signal = budget.min_sqnr_db || !budget.is_set();
  for (size_t i = 0; i < measurements.outputs.size(); ++i) {
    const OutputMeasurement& output = measurements.outputs[i];
    const Standing standing = standing_of(output, budget);
    const Damage damage{.output = i,
                        .to_choices = loses_choices(output, standing, budget),
                        .to_signal = judges_signal && !standing.is_share && standing.db < limit_db(budget)};
    if (output.is_judged && (damage.to_choices || damage.to_signal)) {
      found.push_back(damage);
    }
  }
  return found;
}

}  // namespace tqlint
