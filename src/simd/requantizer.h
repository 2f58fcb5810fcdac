#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "simd/format.h"
#include "target/rounding.h"

namespace tqlint::simd {

/// Brings each channel's integer sums to an output's scale.
struct Requantizer {
  Format output;
  int32_t low = 0;  ///< The clamp, in stored values.
  int32_t high = 0;
  Rescaling rescaling = Rescaling::twice;
  bool wide = false;  ///< The sums have 64 bits, as in most 16x8 kernels; else they wrap at 32.

  // Made by `set_factors`, with room for a whole vector to be read at the last channel.
  std::vector<double> factors;
  std::vector<double> wide_factors;  ///< As `rescale_wide` rounds them.
  std::vector<int32_t> significands;
  std::vector<int32_t> shifts;

  /// One for each channel: finite and not negative.
  void set_factors(std::span<const double> reals);
};

}  // namespace tqlint::simd
