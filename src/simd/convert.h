#pragma once

#include <cstddef>
#include <cstdint>

namespace tqlint::simd {

/// stored = real / scale + zero_point: divided in float32, ties away from zero, saturated. NaN becomes the
/// zero point. `T` is int8_t, uint8_t or int16_t.
template <class T>
void encode(const float* reals, float scale, int32_t zero_point, size_t count, T* stored);

/// real = scale * (stored - zero_point), in float32.
template <class T>
void decode(const T* stored, float scale, int32_t zero_point, size_t count, float* reals);

}  // namespace tqlint::simd
