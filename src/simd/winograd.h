#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/product.h"

namespace tqlint::simd {

/// A convolution with a 3x3 filter and strides of 1, on one image whose channels are innermost.
struct SmallConvolution {
  struct Axis {
    int64_t input = 0;
    int64_t output = 0;
    int64_t padding = 0;  ///< Before the first input.
  };

  Format input;
  Format weights;  ///< Stored as [output channel, 3, 3, input channel].
  Axis down;
  Axis across;
  size_t input_channels = 0;
  size_t output_channels = 0;
};

/// Such a convolution by Winograd's F(2x2, 3x3), which takes 16 multiplications where the plain one takes 36.
/// Integer results are exact. Float ones are summed in another order than a Product's, though each from the
/// inputs of its own window alone.
class Winograd {
 public:
  /// Whether it is sound for these formats and weights, and faster than a Product on this processor.
  static bool suits(const SmallConvolution& convolution, const void* weights);

  explicit Winograd(const SmallConvolution& convolution);

  /// A multiple of the cache line.
  size_t packed_bytes() const;

  /// `bias` is null, or floats for float weights and int32 for integers.
  void pack(const void* weights, const void* bias, std::byte* packed, Share share = {}) const;

  size_t scratch_bytes() const;

  /// Integers need a requantizer. Gives up and returns false if floats are not finite, since it would turn an
  /// infinity into NaN.
  bool run(const std::byte* packed, const void* input, void* output, const Finish& finish,
           std::byte* scratch) const;

 private:
  class Run;

  SmallConvolution convolution_;
  Product product_;  // Of one of the sixteen planes.
  size_t block_;     // The tiles that are transformed together.
};

}  // namespace tqlint::simd
