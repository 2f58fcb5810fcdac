#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tqlint::simd {

enum class Function {
  exp,
  logistic,
  tanh,
  elu,
  hard_swish,
  gelu,
  approximate_gelu,  ///< The form that has tanh in place of erf.
};

/// The function of `count` floats. `out` may be `in`. Neither libm nor fused multiply-adds are used, so
/// every instruction set gives the same bits.
void apply(Function function, const float* in, size_t count, float* out);

/// Any function of a byte.
using ByteTable = std::array<uint8_t, 256>;

/// `out` does not overlap `in`.
void look_up(const ByteTable& table, const uint8_t* in, size_t count, uint8_t* out);

}  // namespace tqlint::simd
