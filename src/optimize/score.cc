#include "optimize/score.h"

#include <algorithm>
#include <cmath>

#include "measure/damage.h"
#include "measure/jackknife.h"

namespace tqlint {

Score score_of(Evaluation outputs, const Budget& budget) {
  if (!outputs) {
    return {};
  }
  Measurements measured{.outputs = std::move(*outputs)};
  Score score{.worst_db = exact_db, .excess = 0, .passes = find_damage(measured, budget).empty()};
  for (OutputMeasurement& output : measured.outputs) {
    const Quality quality = quality_of(output, budget);
    if (output.is_judged) {
      score.worst_db = std::min(score.worst_db, quality.db);
      score.excess += std::pow(10, (limit_db(budget) - quality.db) / 10);
    }
    const double more_noise = std::pow(10, 2 * standard_error(quality.jackknife) / 10);
    output.deviation.noise *= more_noise;
    for (PartMeasurement& part : output.parts) {
      part.deviation.noise *= more_noise;
    }
  }
  score.has_room = find_damage(measured, budget).empty();
  return score;
}

}  // namespace tqlint
