// The loops behind statistics.h.

#if defined(TQLINT_SIMD_STATISTICS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TQLINT_SIMD_STATISTICS_INL_H
#undef TQLINT_SIMD_STATISTICS_INL_H
#else
#define TQLINT_SIMD_STATISTICS_INL_H
#endif

#include <algorithm>
#include <cmath>
#include <limits>

#include "simd/kernels.h"
#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tqlint::simd::HWY_NAMESPACE {

inline Extent extent_of(const float* values, size_t count) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr size_t lanes = lanes_of<FloatTag>;
  const FloatTag tag;
  Floats lows = hn::Set(tag, infinity);
  Floats highs = hn::Set(tag, -infinity);
  auto all_finite = hn::FirstN(tag, lanes);
  size_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    const Floats next = hn::LoadU(tag, values + i);
    const auto finite = hn::Lt(hn::Abs(next), hn::Set(tag, infinity));
    lows = hn::Min(lows, hn::IfThenElse(finite, next, hn::Set(tag, infinity)));
    highs = hn::Max(highs, hn::IfThenElse(finite, next, hn::Set(tag, -infinity)));
    all_finite = hn::And(all_finite, finite);
  }
  Extent extent{hn::GetLane(hn::MinOfLanes(tag, lows)), hn::GetLane(hn::MaxOfLanes(tag, highs)),
                hn::AllTrue(tag, all_finite)};
  for (; i < count; ++i) {
    if (std::isfinite(values[i])) {
      extent.low = std::min(extent.low, values[i]);
      extent.high = std::max(extent.high, values[i]);
    } else {
      extent.all_finite = false;
    }
  }
  // Adding zero drops the sign of a zero, which would depend on the order of the comparisons.
  return {extent.low + 0.0F, extent.high + 0.0F, extent.all_finite};
}

inline void add_errors(const float* real, const float* actual, size_t count, ErrorLanes& totals) {
  constexpr size_t lanes = lanes_of<DoubleTag>;
  constexpr size_t vectors = ErrorLanes::count / lanes;
  const DoubleTag tag;
  Registers<Doubles, vectors> signal;
  Registers<Doubles, vectors> noise;
  Registers<Doubles, vectors> sum;
  HWY_UNROLL(16)
  for (size_t v = 0; v < vectors; ++v) {
    signal[v] = hn::LoadU(tag, &totals.signal[v * lanes]);
    noise[v] = hn::LoadU(tag, &totals.noise[v * lanes]);
    sum[v] = hn::LoadU(tag, &totals.sum[v * lanes]);
  }
  for (size_t i = 0; i < count; i += ErrorLanes::count) {
    HWY_UNROLL(16)
    for (size_t v = 0; v < vectors; ++v) {
      const Doubles value = load_widened(tag, real + i + v * lanes);
      const Doubles error = hn::Sub(value, load_widened(tag, actual + i + v * lanes));
      signal[v] = hn::MulAdd(value, value, signal[v]);  // The square of a float is exact, fused or not.
      noise[v] = hn::Add(hn::Mul(error, error), noise[v]);
      sum[v] = hn::Add(value, sum[v]);
    }
  }
  HWY_UNROLL(16)
  for (size_t v = 0; v < vectors; ++v) {
    hn::StoreU(signal[v], tag, &totals.signal[v * lanes]);
    hn::StoreU(noise[v], tag, &totals.noise[v * lanes]);
    hn::StoreU(sum[v], tag, &totals.sum[v * lanes]);
  }
}

}  // namespace tqlint::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
