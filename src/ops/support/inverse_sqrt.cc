#include "ops/support/inverse_sqrt.h"

#include <limits>

#include <gemmlowp/fixedpoint/fixedpoint.h>

namespace tqlint {

Multiplier inverse_sqrt(int32_t x) {
  if (x <= 1) {
    return {std::numeric_limits<int32_t>::max(), 0};
  }
  // Powers of four, which come out of the root as powers of two, bring x within [2^27, 2^29).
  int shift = -11;
  for (; x >= 1 << 29; x /= 4) {
    --shift;
  }
  for (; x < 1 << 27; x *= 4) {
    ++shift;
  }

  using Fixed = gemmlowp::FixedPoint<int32_t, 3>;
  constexpr int newton_steps = 5;
  const Fixed half_x = gemmlowp::SaturatingRoundingMultiplyByPOT<-1>(Fixed::FromRaw(x >> 1));
  const Fixed three_halves = Fixed::FromRaw(3 << 27);
  Fixed root = Fixed::One();
  for (int step = 0; step < newton_steps; ++step) {
    const Fixed cube = gemmlowp::Rescale<3>(root * root * root);
    root = gemmlowp::Rescale<3>(three_halves * root - half_x * cube);
  }
  const auto sqrt_half = gemmlowp::FixedPoint<int32_t, 0>::FromRaw(1518500250);
  const int32_t significand = (root * sqrt_half).raw();
  return shift > 0 ? Multiplier{significand << shift, 0} : Multiplier{significand, shift};
}

}  // namespace tqlint
