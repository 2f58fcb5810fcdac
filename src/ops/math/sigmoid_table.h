#pragma once

#include <cstdint>

namespace tqlint {

// The functions of the int16 kernels, which interpolate in one table. A position counts 1 / (3 * 4096)ths,
// and a result 32768ths.

int32_t interpolated_logistic(int32_t position);
int32_t interpolated_tanh(int32_t position);

}  // namespace tqlint
