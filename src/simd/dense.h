#pragma once

#include <cstddef>

#include "simd/aligned.h"
#include "simd/product.h"

namespace tqlint::simd {

/// A constant matrix of `units` rows by `depth` columns, packed once to multiply many vectors.
class DenseWeights {
 public:
  /// `bias` is null, or has a float for each unit of a float matrix and an int32 for each of an integer one.
  DenseWeights(Format input, Format weights, const void* data, size_t units, size_t depth,
               const void* bias = nullptr);

  size_t scratch_bytes(size_t count) const;

  /// For each of `count` inputs of `depth` elements, stores `units` sums of bias + weights * input, with both
  /// zero points taken off. The sums are floats for a float matrix and int32 otherwise.
  void multiply(const void* inputs, size_t count, std::byte* scratch, void* sums) const;

 private:
  Product product_;
  AlignedBytes packed_;
};

}  // namespace tqlint::simd
