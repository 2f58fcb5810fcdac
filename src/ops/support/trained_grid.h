#pragma once

#include <algorithm>
#include <cmath>

#include "model/options.h"
#include "ops/support/encoding.h"

namespace tqlint {

/// The values that a FAKE_QUANT rounds to. Training moves its range so that zero falls on a step.
struct TrainedGrid {
  float steps;
  float scale;  ///< Not above 0 if the range is empty.
  float zero;   ///< The step on which it falls.

  Bounds<float> range() const { return {-zero * scale, (steps - zero) * scale}; }
};

inline TrainedGrid trained_grid(const schema::FakeQuantOptionsT& options) {
  const float steps =
      std::ldexp(1.0F, std::clamp(options.num_bits, 1, 16)) - (options.narrow_range ? 2.0F : 1.0F);
  const float scale = (options.max - options.min) / steps;
  return {steps, scale, scale > 0 ? std::round(std::clamp(-options.min / scale, 0.0F, steps)) : 0};
}

}  // namespace tqlint
