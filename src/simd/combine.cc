#include "simd/combine.h"

#include "simd/kernels.h"

namespace tqlint::simd {

void combine(const Combination& with, Stream first, Stream second, size_t count, int8_t* out) {
  kernels().combine(with, first, second, count, out);
}

}  // namespace tqlint::simd
