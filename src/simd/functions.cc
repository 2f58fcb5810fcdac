#include "simd/functions.h"

#include "simd/kernels.h"

namespace tqlint::simd {

void apply(Function function, const float* in, size_t count, float* out) {
  kernels().apply(function, in, count, out);
}

void look_up(const ByteTable& table, const uint8_t* in, size_t count, uint8_t* out) {
  kernels().look_up(table, in, count, out);
}

}  // namespace tqlint::simd
