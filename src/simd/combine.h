#pragma once

#include <cstddef>
#include <cstdint>

#include "target/multiplier.h"

namespace tqlint::simd {

/// How two quantized numbers become one. Below, a and b are the two less their zero points, and
/// A = (a << headroom) * first and B = (b << headroom) * second.
struct Combination {
  enum class Kind {
    sum,                 ///< (A + B) * output
    difference,          ///< (A - B) * output
    squared_difference,  ///< (A - B)^2 * output
    product,             ///< a * b * output
    rectified_product,   ///< The product where a is negative, and A elsewhere.
  };

  Kind kind = Kind::sum;
  int headroom = 0;
  Multiplier first;
  Multiplier second;
  Multiplier output;
  int32_t first_zero_point = 0;
  int32_t second_zero_point = 0;
  int32_t output_zero_point = 0;
  int32_t low = 0;
  int32_t high = 0;
  Rescaling rescaling = Rescaling::twice;
};

/// The elements of one operand: consecutive for a step of 1, and the same one throughout for 0.
template <class T>
struct Stream {
  const T* elements;
  size_t step;

  Stream from(size_t index) const { return {elements + (index * step), step}; }
};

/// The fewest elements that combine() takes.
inline constexpr size_t shortest_combined_run = 8;

/// Combines `count` pairs, by one of the integer rescalings. `out` overlaps neither operand.
void combine(const Combination& with, Stream<int8_t> first, Stream<int8_t> second, size_t count, int8_t* out);
void combine(const Combination& with, Stream<int16_t> first, Stream<int16_t> second, size_t count,
             int16_t* out);

}  // namespace tqlint::simd
