#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "simd/format.h"
#include "simd/requantizer.h"

namespace tqlint::simd {

/// The product behind every convolution and dense layer. A row of its input is read as several runs of
/// neighbouring elements, such as the lines of a window, so that no window is ever copied out:
///
///   output[row][c] = bias[c] + sum over r, k of input[row + offset[r] + k] * weights[c][r][k]
///
/// Depthwise, the depth is 1 and each channel reads its own element: input[row + offset[r] + c].
///
/// Float terms are added one by one in that order, and the bias last, whatever the vector width. Each is a
/// fused multiply-add, except on a processor that has none.
struct ProductShape {
  Format input;
  Format weights;  ///< Float if the input is, and only then.
  size_t channels = 0;
  size_t runs = 1;
  size_t depth = 1;  ///< The length of a run.
  bool depthwise = false;
};

/// Weights as a model stores them: weights[c][r][k] is at c * channel_step + run_starts[r] + k * depth_step.
struct Weights {
  const void* data = nullptr;
  size_t channel_step = 0;
  std::span<const size_t> run_starts;
  size_t depth_step = 1;
  const void* bias = nullptr;  ///< Null, or floats for a float product and int32 for the others.
  bool bias_is_int64 = false;
};

/// Where the rows start: `lines` of `length` rows each. Steps count elements.
struct Grid {
  size_t lines = 1;
  size_t length = 0;
  size_t input_line_step = 0;
  size_t input_step = 0;
  size_t output_line_step = 0;
  size_t output_step = 0;
};

/// What becomes of the sums.
struct Finish {
  float low = -std::numeric_limits<float>::infinity();  ///< The clamp of a float product. NaN passes it.
  float high = std::numeric_limits<float>::infinity();
  const Requantizer* requantizer = nullptr;  ///< Without one, integer sums are stored as int32.
  size_t first_channel = 0;                  ///< The requantizer's channel for the product's first.
};

/// One run of a product.
struct Operands {
  const void* input = nullptr;  ///< Staged, unless the product reads in place.
  std::span<const size_t> run_offsets;
  const std::byte* packed = nullptr;
  void* output = nullptr;
  Grid grid;
  Finish finish;
};

/// One of some even parts of a task, which threads may do at once.
struct Share {
  size_t index = 0;
  size_t count = 1;

  size_t begin(size_t items) const { return items * index / count; }
  size_t end(size_t items) const { return items * (index + 1) / count; }
};

struct Method;

/// A product, with the fastest arithmetic that is exact for its formats on this processor. That arithmetic
/// has forms of its own for both operands: weights are packed once, and inputs are staged for each run.
class Product {
 public:
  explicit Product(const ProductShape& shape);

  const ProductShape& shape() const { return shape_; }

  /// A multiple of the cache line.
  size_t packed_bytes() const;

  /// The channels that are packed together. A share of the packing is a share of such panels.
  size_t panel_width() const;
  void pack(const Weights& weights, std::byte* packed, Share share = {}) const;

  /// True if inputs need no staging.
  bool reads_in_place() const;

  /// The bytes of a staged element. A cache line after the last one must be readable.
  size_t staged_size() const;
  void stage(const void* input, size_t count, std::byte* staged) const;

  /// Stages elements that stand for a real zero.
  void stage_zeros(size_t count, std::byte* staged) const;

  void run(const Operands& operands) const;

 private:
  ProductShape shape_;
  const Method* method_;
};

}  // namespace tqlint::simd
