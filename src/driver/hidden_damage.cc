#include "driver/hidden_damage.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "driver/measure_on.h"
#include "measure/damage.h"
#include "quantize/calibrate.h"
#include "quantize/outliers.h"

namespace tqlint {
namespace {

/// The default limits count too, so that a lenient budget changes no figure.
bool hides_damage(const Measured& with_outliers, const Measured& others) {
  const auto is_hidden = [&](const Damage& damage) {
    const OutputMeasurement& output = others.measurements.outputs[damage.output];
    return is_judged_by_signal(output.kind) &&
           quality_of(output, {}).db < quality_of(with_outliers.measurements.outputs[damage.output], {}).db;
  };
  const bool keeps_failure = is_sound(with_outliers) || !is_sound(others);
  return keeps_failure && (std::ranges::any_of(find_damage(others.measurements, {}), is_hidden) ||
                           std::ranges::any_of(find_damage(others.measurements, others.budget), is_hidden));
}

/// Whether some calibration samples are far louder than others, however many.
bool has_uneven_ranges(const Optimized& stage) {
  return !find_outliers(*stage.ranges.observations, {.most_samples = 1}).empty();
}

/// Of the samples to measure on. Null where they can hide nothing.
std::shared_ptr<const Observations> observations_for_outliers(const Measured& stage) {
  if (stage.evaluation.empty()) {
    return stage.optimized->ranges.observations;
  }
  // They hide nothing unless the ranges hold them, and it takes a pass to find them.
  if (!stage.calibration.empty() && stage.optimized->merged_files.empty() &&
      !has_uneven_ranges(*stage.optimized)) {
    return nullptr;
  }
  try {
    return calibrate(stage.prepared, stage.evaluation, stage.workers).observations;
  } catch (const OperatorError&) {
    return nullptr;  // On a sample that was not measured, since it was tuned on.
  }
}

}  // namespace

std::optional<Measured> damage_behind_outliers(const Measured& stage) {
  // For other kinds of output they may be the only positives.
  if (std::ranges::none_of(stage.measurements.outputs, is_judged_by_signal, &OutputMeasurement::kind)) {
    return std::nullopt;
  }
  const std::shared_ptr<const Observations> seen = observations_for_outliers(stage);
  const std::vector<Outliers> found = seen ? find_outliers(*seen) : std::vector<Outliers>();
  if (found.empty()) {
    return std::nullopt;
  }
  std::vector<Samples> ordinary = stage.samples_to_measure();
  Measured others = stage;
  for (int entry = 0; entry < std::ssize(ordinary); ++entry) {
    Samples& samples = ordinary[entry];
    const std::set<size_t> outliers = outlier_samples(found, *seen, entry, samples.is_stream());
    if (outliers.size() == samples.data->size()) {
      return std::nullopt;
    }
    const std::string signature = ordinary.size() > 1 ? printable(samples.entry.key) + ":" : "";
    for (const size_t sample : outliers) {
      others.outliers_left_out.push_back(signature + std::to_string(samples.data->position(sample).number));
    }
    samples = without(samples, outliers);
  }
  others.is_held_out = false;
  others.misleading_samples = 0;
  measure_on(ordinary, others);
  return hides_damage(stage, others) ? std::optional(std::move(others)) : std::nullopt;
}

}  // namespace tqlint
