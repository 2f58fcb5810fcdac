#include "simd/requantizer.h"

#include <algorithm>
#include <cmath>

#include "simd/aligned.h"
#include "target/multiplier.h"

namespace tqlint::simd {

void Requantizer::set_factors(std::span<const double> reals) {
  factors.assign(reals.begin(), reals.end());
  factors.resize(reals.size() + cache_line / sizeof(int32_t));
  wide_factors.clear();
  significands.clear();
  shifts.clear();
  for (const double factor : factors) {
    const Multiplier multiplier = multiplier_of(factor);
    const int64_t short_significand =
        std::min((int64_t{multiplier.significand} + 0x8000) >> 16, int64_t{0x7FFF});
    wide_factors.push_back(std::ldexp(short_significand, std::min(multiplier.shift - 15, -1)));
    significands.push_back(multiplier.significand);
    // Zero is zero at any shift, and a right shift keeps its channel on the vector path.
    shifts.push_back(multiplier.significand == 0 ? -1 : multiplier.shift);
  }
}

}  // namespace tqlint::simd
