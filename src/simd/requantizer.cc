#include "simd/requantizer.h"

#include "simd/aligned.h"
#include "target/multiplier.h"

namespace tqlint::simd {

void Requantizer::set_factors(std::span<const double> reals) {
  factors.assign(reals.begin(), reals.end());
  factors.resize(reals.size() + cache_line / sizeof(int32_t));
  significands.clear();
  shifts.clear();
  for (const double factor : factors) {
    const Multiplier multiplier = multiplier_of(factor);
    significands.push_back(multiplier.significand);
    // Zero is zero at any shift, and a right shift keeps its channel on the vector path.
    shifts.push_back(multiplier.significand == 0 ? -1 : multiplier.shift);
  }
}

}  // namespace tqlint::simd
