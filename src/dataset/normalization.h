#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/types.h"

namespace tqlint {

/// The model sees (x - mean) / deviation, computed in float32. Each has one value, or one for each channel.
struct Normalization {
  std::vector<float> mean{0};
  std::vector<float> deviation{1};
  bool to_bgr = false;  ///< Whether the first and last of three channels change places beforehand.

  bool operator==(const Normalization&) const = default;
};

/// The axis of `shape` that holds `channels` channels: the last, else the first after the batch.
std::optional<size_t> channel_axis(const Shape& shape, size_t channels);

/// Normalizes a sample in place. Where there are several values, `shape` must have an axis for them.
void normalize(std::span<float> sample, const Shape& shape, const Normalization& normalization);

/// Undoes `normalize`, to within rounding.
void denormalize(std::span<float> sample, const Shape& shape, const Normalization& normalization);

/// "subtract 127.5", "divide by 58.395, 57.12, 57.375"; nothing for a step that changes nothing.
std::vector<std::string> steps_of(const Normalization& normalization);

}  // namespace tqlint
