#include "measure/damage.h"

#include <algorithm>
#include <cmath>

#include "measure/reals.h"

namespace tqlint {
namespace {

double share(size_t part, size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// In top-1 accuracy, or without labels in agreement.
double drop_points(const Choices& choices) {
  return 100 * (choices.labelled > 0
                    ? share(choices.lost, choices.labelled) - share(choices.gained, choices.labelled)
                    : share(choices.count - choices.agreed, choices.count));
}

/// McNemar's test: rounding flips some answers each way, and a real loss flips clearly more the wrong way.
bool beyond_chance(const Choices& choices) {
  const auto lost = static_cast<double>(choices.lost);
  const auto gained = static_cast<double>(choices.gained);
  return lost - gained > 2 * std::sqrt(lost + gained);
}

bool loses_choices(const Standing& standing, const Budget& budget) {
  const Choices& choices = standing.choices;
  if (choices.count == 0) {
    return false;
  }
  if (budget.is_set()) {
    return budget.max_drop_points && drop_points(choices) > *budget.max_drop_points;
  }
  if (standing.is_integer) {
    return share(choices.agreed, choices.count) < least_agreement;
  }
  return choices.labelled > 0 && drop_points(choices) > most_drop_points && beyond_chance(choices);
}

double agreement_db(const Choices& choices) {
  // Half a wrong answer keeps the figure finite when there is none.
  const double wrong = std::max(static_cast<double>(choices.count - choices.agreed), 0.5);
  const double allowed = (1 - least_agreement) * static_cast<double>(choices.count);
  return least_sqnr_db + (10 * std::log10(allowed / wrong));
}

}  // namespace

Standing standing_of(const Model& quantized, const OutputMeasurement& output, const Budget& budget) {
  const auto db_of = [&](const Deviation& deviation) {
    return budget.min_sqnr_db ? deviation.sqnr_db() : deviation.centred_sqnr_db();
  };
  Standing standing{.db = db_of({})};
  if (!output.is_selection) {
    standing.choices = output.choices;
    standing.is_integer = !is_real_valued(quantized.tensor(output.port.tensor)) && output.choices.count > 0 &&
                          !budget.min_sqnr_db;
    standing.db = standing.is_integer ? agreement_db(output.choices) : db_of(output.deviation);
  }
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

std::vector<Damage> find_damage(const Model& quantized, const Measurements& measurements,
                                const Budget& budget) {
  std::vector<Damage> found;
  const bool judges_signal = budget.min_sqnr_db || !budget.is_set();
  for (size_t i = 0; i < measurements.outputs.size(); ++i) {
    const Standing standing = standing_of(quantized, measurements.outputs[i], budget);
    const Damage damage{.output = i,
                        .to_choices = loses_choices(standing, budget),
                        .to_signal = judges_signal && !standing.is_integer && standing.db < limit_db(budget)};
    if (damage.to_choices || damage.to_signal) {
      found.push_back(damage);
    }
  }
  return found;
}

}  // namespace tqlint
