#include "simd/functions.h"

#include "simd/kernels.h"

namespace tqlint::simd {

void apply(Function function, const float* in, size_t count, float* out) {
  kernels().apply(function, in, count, out);
}

}  // namespace tqlint::simd
