#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "target/rounding.h"

namespace tqlint {

/// A real factor as integer kernels hold it: significand * 2^(shift - 31).
struct Multiplier {
  int32_t significand = 0;
  int shift = 0;
};

/// `real` must be finite. A factor under 2^-32 becomes zero, as it does in the runtimes.
Multiplier multiplier_of(double real);

/// a * b / 2^31, with ties rounded up. Only the square of the lowest value saturates.
inline int32_t doubling_high_multiply(int32_t a, int32_t b) {
  const int64_t rounded = (int64_t{a} * b + (int64_t{1} << 30)) >> 31;
  return static_cast<int32_t>(std::min<int64_t>(rounded, std::numeric_limits<int32_t>::max()));
}

/// x / 2^exponent, with ties away from zero. The exponent is within 0..62.
inline int32_t rounding_shift_right(int32_t x, int exponent) {
  const int64_t half = (int64_t{1} << exponent) >> 1;
  const int64_t nudge = x < 0 && exponent > 0 ? half - 1 : half;
  return static_cast<int32_t>((x + nudge) >> exponent);
}

/// x * multiplier by Rescaling::twice. The left shift wraps, as it does in the runtimes.
inline int32_t rescale_twice(int32_t x, Multiplier by) {
  const auto shifted = static_cast<int32_t>(static_cast<uint32_t>(x) << std::clamp(by.shift, 0, 31));
  return rounding_shift_right(doubling_high_multiply(shifted, by.significand), std::max(-by.shift, 0));
}

/// x * multiplier by Rescaling::once.
inline int32_t rescale_once(int32_t x, Multiplier by) {
  const int shift = std::max(31 - by.shift, 1);
  return static_cast<int32_t>((int64_t{x} * by.significand + (int64_t{1} << (shift - 1))) >> shift);
}

/// x * multiplier in integers. Kernels that multiply in double precision never make a Multiplier.
inline int32_t rescale(int32_t x, Multiplier by, Rescaling rescaling) {
  return rescaling == Rescaling::once ? rescale_once(x, by) : rescale_twice(x, by);
}

/// x * multiplier for the 64-bit accumulators of 16x8 kernels, which keep 16 bits of the significand.
inline int32_t rescale_wide(int64_t x, Multiplier by) {
  const int64_t significand = std::min<int64_t>((int64_t{by.significand} + (1 << 15)) >> 16, 0x7FFF);
  const int shift = std::max(15 - by.shift, 1);
  const uint64_t product = static_cast<uint64_t>(x) * static_cast<uint64_t>(significand);
  return static_cast<int32_t>(static_cast<int64_t>(product + (uint64_t{1} << (shift - 1))) >> shift);
}

}  // namespace tqlint
