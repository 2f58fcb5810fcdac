#include "ops/math/fixed_point.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include <gemmlowp/fixedpoint/fixedpoint.h>

namespace tqlint {
namespace {

template <int IntegerBits>
using Fixed = gemmlowp::FixedPoint<int32_t, IntegerBits>;
using Fraction = Fixed<0>;

/// How far a positive number can be shifted left.
int headroom(int32_t x) {
  return std::countl_zero(static_cast<uint32_t>(x)) - 1;
}

int32_t saturating_shift_left(int32_t x, int count) {
  return static_cast<int32_t>(std::min<int64_t>(int64_t{x} << count, std::numeric_limits<int32_t>::max()));
}

/// log(r * 2^(1/4)) for r between sqrt(1/2) and 1, by a rational approximation.
Fixed<6> logarithm_near_one(Fraction r) {
  const double root = std::sqrt(std::numbers::sqrt2);
  const auto constant = Fraction::FromDouble;
  const Fraction centre = constant(1 / root);
  const Fraction mean = gemmlowp::RoundingHalfSum(r, centre);
  const Fraction offset = (r - centre) + (r - centre);
  const Fraction square = offset * offset;

  const Fraction numerator = offset * r + offset * square * constant(root * 11 / 240);
  const Fraction denominator_less_one =
      mean * (constant(2 / root - root) + offset + constant(root / 20) * square) +
      constant(root / 4) * offset;
  return gemmlowp::Rescale<6>(numerator) * gemmlowp::one_over_one_plus_x_for_x_in_0_1(denominator_less_one);
}

}  // namespace

int32_t fixed_exponential(int32_t x) {
  return gemmlowp::exp_on_negative_values(Fixed<5>::FromRaw(x)).raw();
}

int32_t fixed_logistic(int32_t x) {
  return gemmlowp::logistic(Fixed<4>::FromRaw(x)).raw();
}

int32_t fixed_tanh(int32_t x) {
  return gemmlowp::tanh(Fixed<4>::FromRaw(x)).raw();
}

int32_t fixed_logarithm(int32_t x) {
  // x is split into a mantissa between sqrt(1/2) and 1 and a power of sqrt(2). Of the two candidates, with
  // an odd and an even power, the wrong one has the larger mantissa and the smaller exponent.
  const int32_t sqrt_half = Fraction::FromDouble(1 / std::numbers::sqrt2).raw();
  const int odd_shift = headroom(x);
  const int even_shift = headroom(doubling_high_multiply(x, sqrt_half));
  const int32_t mantissa =
      std::min(saturating_shift_left(doubling_high_multiply(x << odd_shift, sqrt_half), 1),
               saturating_shift_left(x, even_shift));
  const auto exponent = Fixed<6>::FromDouble(std::max(11.25 - odd_shift, 11.75 - even_shift));
  const Fixed<6> logarithm =
      exponent * Fraction::FromDouble(std::numbers::ln2) + logarithm_near_one(Fraction::FromRaw(mantissa));
  return gemmlowp::Rescale<5>(logarithm).raw();
}

Multiplier fixed_reciprocal(uint64_t x) {
  const int zeros = std::countl_zero(x);
  const auto after_leading_one = static_cast<int32_t>((x << zeros << 1U) >> 33U);
  return {gemmlowp::one_over_one_plus_x_for_x_in_0_1(Fraction::FromRaw(after_leading_one)).raw(), zeros - 63};
}

Multiplier fixed_inverse_square_root(uint64_t x) {
  if (x <= 1) {
    return {std::numeric_limits<int32_t>::max(), 0};
  }
  // Powers of four bring x to 28 or 29 bits, where five of Newton's steps from 1 converge.
  const int quarterings = (35 - std::countl_zero(x) + 1) >> 1;
  const uint64_t scaled = quarterings > 0 ? x >> (2 * quarterings) : x << (-2 * quarterings);
  const auto half =
      gemmlowp::SaturatingRoundingMultiplyByPOT<-1>(Fixed<3>::FromRaw(static_cast<int32_t>(scaled / 2)));
  const auto three_halves = Fixed<3>::FromDouble(1.5);
  auto root = Fixed<3>::One();
  for (int step = 0; step < 5; ++step) {
    root = gemmlowp::Rescale<3>(three_halves * root - half * gemmlowp::Rescale<3>(root * root * root));
  }
  const int32_t significand = (root * Fraction::FromDouble(1 / std::numbers::sqrt2)).raw();
  const int shift = -11 - quarterings;
  return shift > 0 ? Multiplier{significand << shift, 0} : Multiplier{significand, shift};
}

}  // namespace tqlint
