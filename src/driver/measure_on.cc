#include "driver/measure_on.h"

#include "driver/samples.h"
#include "measure/damage.h"
#include "measure/measure.h"
#include "target/targets.h"

namespace tqlint {
namespace {

/// Null unless they are the calibration samples.
const Observations* observations_of(const std::vector<Samples>& samples, const Measured& stage) {
  return stage.optimized && &samples == &stage.calibration ? stage.optimized->ranges.observations.get()
                                                           : nullptr;
}

}  // namespace

void measure_on(const std::vector<Samples>& samples, Measured& stage) {
  stage.measured_on = samples;
  stage.measurements = {};
  const bool is_tuned = stage.optimized && !stage.optimized->tuned_on.empty();
  try {
    stage.measurements =
        measure(stage.prepared, *stage.deployed, samples, rounding_of(stage.config.device), stage.workers,
                stage.optimized ? stage.optimized->tuning.saturation : std::map<Place, Range>(),
                is_tuned ? nullptr : observations_of(samples, stage));
  } catch (const OperatorError& error) {
    stage.failure = failure_of(error, samples);
  }
}

std::optional<Measurements> outputs_on(const std::vector<Samples>& samples, const Measured& stage) {
  try {
    return Measurements{
        .samples = sample_count(samples),
        .outputs = measure_outputs(stage.prepared, *stage.deployed, samples, rounding_of(stage.config.device),
                                   stage.workers, observations_of(samples, stage))};
  } catch (const OperatorError&) {
    return std::nullopt;
  }
}

bool is_sound(const Measured& stage) {
  return !stage.failure && find_damage(stage.measurements, stage.budget).empty();
}

}  // namespace tqlint
