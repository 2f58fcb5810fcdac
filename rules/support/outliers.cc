#include "rules/support/outliers.h"

#include <algorithm>
#include <numeric>

#include "rules/support/evidence.h"

namespace tqlint {
namespace {

constexpr double outlier_stretch = 8;  // Three of the eight bits.
constexpr size_t samples_for_each_outlier = 8;

/// How many of the widest are outliers, out of this many samples.
size_t count_outliers(std::span<const SampleRange> widest, size_t samples) {
  for (size_t count = std::min(widest.size() - 1, samples / samples_for_each_outlier); count > 0; --count) {
    const double rest = width_of(widest[count].range);
    if (rest > 0 && width_of(widest[count - 1].range) >= outlier_stretch * rest) {
      return count;
    }
  }
  return 0;
}

std::vector<TensorObservation> observe_inputs(const Dataset& data, const Workers& workers) {
  std::vector<TensorObservation> inputs(
      data.feeds().size(), {.widest = std::vector<SampleRange>(TensorObservation::kept_at_input)});
  for_each_in_order(
      workers, "looking for outliers", data.size(), [&](int /*thread*/, size_t sample) -> Merge {
        std::vector<Range> ranges;
        for (const Value& input : data.sample(sample)) {
          ranges.push_back(input.type == TensorType::FLOAT32 ? range_of(input.as<const float>()) : Range());
        }
        return [&, sample, ranges = std::move(ranges)] {
          for (size_t i = 0; i < ranges.size(); ++i) {
            inputs[i].add({.range = ranges[i], .sample = sample});
          }
        };
      });
  return inputs;
}

}  // namespace

std::optional<Outliers> outliers_at(const Calibrated& stage, Place tensor) {
  const std::span<const SampleRange> widest = stage.ranges.observations->tensors[tensor].widest;
  const size_t count = count_outliers(widest, stage.calibration[widest.front().entry].data->size());
  return count > 0 ? std::optional(Outliers{tensor, widest.first(count), widest[count].range}) : std::nullopt;
}

Samples without_outliers(const Samples& samples, const Workers& workers) {
  if (samples.is_stream()) {
    return samples;
  }
  std::vector<size_t> kept(samples.data->size());
  std::iota(kept.begin(), kept.end(), 0);
  for (const TensorObservation& input : observe_inputs(*samples.data, workers)) {
    const std::span<const SampleRange> widest = input.widest;
    for (const SampleRange& outlier : widest.first(count_outliers(widest, samples.data->size()))) {
      std::erase(kept, outlier.sample);
    }
  }
  return kept.empty() ? samples : selected(samples, kept);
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
