#include "simd/combine.h"

#include "simd/kernels.h"

namespace tqlint::simd {

void combine(const Combination& with, Stream<int8_t> first, Stream<int8_t> second, size_t count,
             int8_t* out) {
  kernels().combine_bytes(with, first, second, count, out);
}

void combine(const Combination& with, Stream<int16_t> first, Stream<int16_t> second, size_t count,
             int16_t* out) {
  kernels().combine_words(with, first, second, count, out);
}

}  // namespace tqlint::simd
