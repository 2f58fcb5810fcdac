#include "rules/support/outliers.h"

#include <algorithm>

#include "rules/support/evidence.h"

namespace tqlint {
namespace {

constexpr double outlier_stretch = 8;  // Three of the eight bits.
constexpr size_t samples_for_each_outlier = 8;

}  // namespace

std::optional<Outliers> outliers_at(const Calibrated& stage, Place tensor) {
  const std::span<const SampleRange> widest = stage.ranges.observations->tensors[tensor].widest;
  const size_t samples = stage.calibration[widest.front().entry].data->size();
  for (size_t count = std::min(widest.size() - 1, samples / samples_for_each_outlier); count > 0; --count) {
    const double rest = width_of(widest[count].range);
    if (rest > 0 && width_of(widest[count - 1].range) >= outlier_stretch * rest) {
      return Outliers{tensor, widest.first(count), widest[count].range};
    }
  }
  return std::nullopt;
}

bool has_outliers_at_input(const Measured& stage) {
  return stage.optimized && has_outliers_at_input(*stage.optimized);
}

bool has_outliers_at_input(const Calibrated& stage) {
  for (const CalibratedEntry& entry : calibrated_entries(stage)) {
    for (size_t input = 0; input < entry.samples.entry.inputs.size(); ++input) {
      if (outliers_at(stage, prepared_input(stage, entry.samples, input))) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace tqlint
