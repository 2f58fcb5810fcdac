#pragma once

#include <cstddef>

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

}  // namespace tqlint::simd
