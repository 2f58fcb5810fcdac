#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace tqlint {

/// An IEEE half-precision number.
struct Float16 {
  uint16_t bits = 0;

  Float16() = default;

  /// The nearest, with ties to even.
  explicit Float16(float value) {
    const float size = std::abs(value);
    int magnitude = std::isnan(value) ? 0x7E00 : 0x7C00;
    if (size < 65520) {
      // A significand that rounds up to 2048 carries into the exponent.
      const int exponent = std::max(std::ilogb(size), -14);
      magnitude = ((exponent + 14) << 10) + static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
    }
    bits = static_cast<uint16_t>((std::signbit(value) ? 0x8000 : 0) | magnitude);
  }

  explicit operator float() const {
    const uint32_t magnitude = bits & 0x7FFFU;
    const uint32_t exponent_gap = magnitude >= 0x7C00 ? 255 - 31 : 127 - 15;
    const float size = magnitude < 0x400 ? static_cast<float>(magnitude) * 0x1p-24F
                                         : std::bit_cast<float>((magnitude << 13U) + (exponent_gap << 23U));
    return magnitude == bits ? size : -size;
  }
};

}  // namespace tqlint
