#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "model/value.h"
#include "ops/node.h"

namespace tqlint {

/// The lowest and highest value that may be stored.
template <class T>
struct Bounds {
  T low;
  T high;

  T clamp(T value) const { return std::min(std::max(value, low), high); }
};

/// Of int8, uint8, int16 or int32. Throws Unsupported for other types.
Bounds<int32_t> bounds_of(TensorType type);

/// The real numbers that the lowest and highest step of a tensor with one scale stand for.
Bounds<float> real_bounds_of(const Tensor& stored);

/// A real number as the reference QUANTIZE stores it: divided in float32, ties away from zero, saturated.
/// NaN becomes the zero point. The bounds are those of a type of at most 16 bits.
inline int32_t encode(float real, Affine affine, Bounds<int32_t> bounds) {
  const float steps = std::round(real / affine.scale);
  const float bounded = std::isnan(steps) ? 0 : std::clamp(steps, -1e6F, 1e6F);
  return bounds.clamp(static_cast<int32_t>(bounded) + affine.zero_point);
}

/// Encodes each of `reals` into `stored`, which is int8, uint8 or int16 and has as many elements.
void encode(std::span<const float> reals, Affine affine, const Value& stored);

/// The reverse, as the reference DEQUANTIZE does it.
void decode(const Value& stored, Affine affine, std::span<float> reals);

}  // namespace tqlint
