#include "rules/support/outliers.h"

#include "rules/support/evidence.h"

namespace tqlint {

std::optional<Outliers> calibration_outliers(const Calibrated& stage) {
  if (calibrated_entries(stage).empty()) {
    return std::nullopt;
  }
  const std::vector<Place> tensors = scale_setting_tensors(stage);
  // A few come first, since a corrupt sample may stand above many that are only loud.
  for (const OutlierLimits limits :
       {OutlierLimits{.least_tensors = 1.0 / 4}, OutlierLimits{.most_samples = 1.0 / 2}}) {
    std::vector<Outliers> found = find_outliers(*stage.ranges.observations, tensors, limits);
    if (!found.empty()) {
      return std::move(found.front());
    }
  }
  return std::nullopt;
}

bool has_outliers_at_input(const Measured& stage) {
  if (!stage.optimized) {
    return false;
  }
  std::vector<Place> inputs;
  for (const CalibratedEntry& entry : calibrated_entries(*stage.optimized)) {
    for (size_t input = 0; input < entry.samples.entry.inputs.size(); ++input) {
      inputs.push_back(prepared_input(stage, entry.samples, input));
    }
  }
  return !inputs.empty() && !find_outliers(*stage.optimized->ranges.observations, inputs).empty();
}

}  // namespace tqlint
