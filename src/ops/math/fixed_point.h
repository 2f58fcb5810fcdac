#pragma once

#include <cstdint>

#include "target/multiplier.h"

namespace tqlint {

// The fixed-point functions of LiteRT's integer kernels. Qm.n is an int32 with n bits after the point.

/// e^x in Q0.31, for x <= 0 in Q5.26.
int32_t fixed_exponential(int32_t x);

/// The logistic function and tanh in Q0.31, for x in Q4.27.
int32_t fixed_logistic(int32_t x);
int32_t fixed_tanh(int32_t x);

/// The natural logarithm in Q5.26, for x >= 1 in Q12.19.
int32_t fixed_logarithm(int32_t x);

/// 1 / x, for x >= 1.
Multiplier fixed_reciprocal(uint64_t x);

/// 1 / sqrt(x). For 0 it is 1.
Multiplier fixed_inverse_square_root(uint64_t x);

}  // namespace tqlint
