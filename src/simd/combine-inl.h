// The loop behind combine.h.

#if defined(TQLINT_SIMD_COMBINE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TQLINT_SIMD_COMBINE_INL_H
#undef TQLINT_SIMD_COMBINE_INL_H
#else
#define TQLINT_SIMD_COMBINE_INL_H
#endif

#include <algorithm>

#include "simd/combine.h"
#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tqlint::simd::HWY_NAMESPACE {

/// rescale_twice(x << headroom, by) in each lane, for a multiplier that is not negative.
template <class Tag>
HWY_INLINE hn::Vec<Tag> rescaled(Tag tag, hn::Vec<Tag> x, Multiplier by, int headroom = 0) {
  x = hn::ShiftLeftSame(x, headroom + std::max(by.shift, 0));
#if HWY_TARGET == HWY_SCALAR
  const auto product = hn::Set(tag, doubling_high_multiply(hn::GetLane(x), by.significand));
#else
  const hn::Repartition<uint64_t, Tag> wide;
  const auto significand = hn::Set(tag, by.significand);
  const auto nudge = hn::Set(wide, uint64_t{1} << 30U);
  const auto odd_lanes = hn::BitCast(tag, hn::ShiftRight<32>(hn::BitCast(wide, x)));
  const auto even = hn::Add(hn::BitCast(wide, hn::MulEven(x, significand)), nudge);
  const auto odd = hn::Add(hn::BitCast(wide, hn::MulEven(odd_lanes, significand)), nudge);
  const auto product =
      hn::OddEven(hn::BitCast(tag, hn::ShiftLeft<1>(odd)), hn::BitCast(tag, hn::ShiftRight<31>(even)));
#endif
  if (by.shift >= 0) {
    return product;
  }
  // One less for a negative product sends ties away from zero. The last bit is shifted out on its own, so
  // that adding the half cannot overflow.
  const auto halves = hn::ShiftRightSame(hn::Add(product, hn::BroadcastSignBit(product)), -by.shift - 1);
  return hn::ShiftRight<1>(hn::Add(halves, hn::Set(tag, 1)));
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> load_steps(Tag tag, Stream run, size_t at, int32_t zero_point) {
  const auto stored = run.step == 0 ? hn::Set(tag, *run.elements) : load_widened(tag, run.elements + at);
  return hn::Sub(stored, hn::Set(tag, zero_point));
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> combined_steps(Tag tag, const Combination& with, hn::Vec<Tag> a, hn::Vec<Tag> b) {
  if (with.kind == Combination::Kind::product) {
    return rescaled(tag, hn::Mul(a, b), with.output);
  }
  const auto first = rescaled(tag, a, with.first, with.headroom);
  if (with.kind == Combination::Kind::rectified_product) {
    return hn::IfThenElse(hn::Lt(a, hn::Zero(tag)), rescaled(tag, hn::Mul(a, b), with.output), first);
  }
  const auto second = rescaled(tag, b, with.second, with.headroom);
  const auto joined = with.kind == Combination::Kind::sum ? hn::Add(first, second) : hn::Sub(first, second);
  return rescaled(tag, with.kind == Combination::Kind::squared_difference ? hn::Mul(joined, joined) : joined,
                  with.output);
}

/// `count` fills at least one vector. The last one overlaps the one before it.
template <class Tag>
void combine_vectors(Tag tag, const Combination with, Stream first, Stream second, size_t count,
                     int8_t* out) {
  constexpr size_t lanes = lanes_of<Tag>;
  for (size_t start = 0; start < count; start += lanes) {
    const size_t at = std::min(start, count - lanes);
    const auto a = load_steps(tag, first, at, with.first_zero_point);
    const auto b = load_steps(tag, second, at, with.second_zero_point);
    const auto stored = hn::Add(combined_steps(tag, with, a, b), hn::Set(tag, with.output_zero_point));
    const auto bounded = clamp(stored, hn::Set(tag, with.low), hn::Set(tag, with.high));
    store_low_bytes(bounded, tag, lanes, reinterpret_cast<uint8_t*>(out + at));
  }
}

inline void combine(const Combination& with, Stream first, Stream second, size_t count, int8_t* out) {
  if (count >= lanes_of<IntTag>) {  // NOLINT(bugprone-branch-clone): alike only where vectors are that short.
    combine_vectors(IntTag(), with, first, second, count, out);
  } else {
    combine_vectors(hn::CappedTag<int32_t, shortest_combined_run>(), with, first, second, count, out);
  }
}

}  // namespace tqlint::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
