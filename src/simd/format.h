#pragma once

#include <cstddef>
#include <cstdint>

namespace tqlint::simd {

enum class Element {
  float32,
  int8,
  uint8,
  int9,   ///< The difference of two 8-bit values, held in an int16.
  int12,  ///< A sum of a few 8-bit values, likewise. Whoever multiplies them sees that the sums fit 32 bits.
  int16,
};

/// How numbers are stored. The zero point is within the type's range, and 0 for all but the 8-bit types.
struct Format {
  Element element = Element::float32;
  int32_t zero_point = 0;
};

inline size_t size_of(Element element) {
  if (element == Element::float32) {
    return 4;
  }
  return element == Element::int8 || element == Element::uint8 ? 1 : 2;
}

}  // namespace tqlint::simd
