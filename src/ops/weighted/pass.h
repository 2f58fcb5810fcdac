#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/weighted/geometry.h"
#include "simd/product.h"

namespace tqlint {

/// A layer's weights and bias as the model stores them.
struct StoredWeights {
  const std::byte* weights = nullptr;
  const std::byte* bias = nullptr;
  size_t bias_size = 4;  ///< The bytes of one element.
};

/// One run of a layer on one item of a batch.
struct PassOperands {
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
  size_t output_size = 0;  ///< The bytes of one element.
  simd::Finish finish;
  std::byte* scratch = nullptr;
};

/// One pass of a Geometry as matrix products. The input is staged, with its padding, a band of lines at a
/// time: the band stays in the cache, and within it every window has its taps at the same offsets.
class Pass {
 public:
  /// Throws Unsupported if the padded input would be too large.
  Pass(const Geometry& geometry, const PerAxis<Sweep>& sweeps, simd::Format input, simd::Format weights);

  size_t packed_bytes() const { return products_ * product_.packed_bytes(); }
  void pack(const StoredWeights& stored, std::byte* packed, simd::Share share) const;

  size_t scratch_bytes() const;
  void run(const std::byte* packed, const PassOperands& operands) const;

 private:
  /// A Sweep, with the stretch of input that it reads.
  struct Axis {
    size_t count;
    size_t input_step;
    size_t output_start;
    size_t output_step;
    int64_t origin;  ///< Where the first output's first tap falls.
    int64_t span;    ///< From an output's first tap to its last.
    int64_t input_size;
    size_t output_size;

    int64_t start(size_t position) const { return origin + static_cast<int64_t>(position * input_step); }
    int64_t reach(size_t outputs) const { return span + static_cast<int64_t>((outputs - 1) * input_step); }
    bool is_unpadded() const { return origin >= 0 && origin + reach(count) <= input_size; }
  };

  void choose_band();
  void place_runs(const PerAxis<Sweep>& sweeps);
  void stage_plane(const std::byte* plane, int64_t first_line, int64_t lines, std::byte* staged) const;
  void stage_pixels(const std::byte* input, size_t pixels, std::byte* staged) const;

  /// The input of `lines` lines of output, from line `y` of plane `z` on.
  const std::byte* band_input(const PassOperands& operands, size_t z, size_t y, size_t lines) const;

  simd::Product product_;
  PerAxis<Axis> axes_{};
  FilterSteps filter_;
  size_t input_channels_;
  size_t output_channels_;
  size_t products_;  ///< One for each group, or one for all if the product is depthwise.
  size_t repeats_;   ///< How often staging repeats each channel: a depthwise product's depth multiplier.
  bool in_place_ = false;
  size_t band_ = 0;  ///< In lines of output.

  // The steps of the input that the product reads, in elements.
  size_t pixel_;
  size_t line_ = 0;
  size_t plane_ = 0;

  std::vector<size_t> weight_starts_;  // Of each run.
  std::vector<size_t> input_offsets_;
};

}  // namespace tqlint
