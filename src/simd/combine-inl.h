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

/// rescale(x << headroom, by, rescaling) in each lane, for a multiplier that is not negative.
template <class Tag>
class LaneMultiplier {
 public:
  using Vector = hn::Vec<Tag>;

  HWY_INLINE LaneMultiplier(Multiplier by, int headroom, Rescaling rescaling)
      // The operand of an ADD that has the larger scale is only halved.
      : is_shift_(by.significand == 1 << 30 && by.shift == 0 && headroom > 0),
        rounds_again_(by.shift < 0),
        nudge_(rounds_again_ && rescaling == Rescaling::once ? 0 : 1 << 30),
        tie_breaker_(hn::Set(Tag(), rescaling == Rescaling::once ? 0 : -1)),
        significand_(hn::Set(Tag(), by.significand)),
        left_(hn::Set(Tag(), headroom + std::max(by.shift, 0) - (is_shift_ ? 1 : 0))),
        all_but_last_bit_(hn::Set(Tag(), std::max(-by.shift - 1, 0))) {}

  HWY_INLINE Vector times(Vector x) const {
    x = hn::Shl(x, left_);
    if (is_shift_) {
      return x;
    }
    const Vector product = high_half(x);
    if (!rounds_again_) {
      return product;
    }
    // One less for a negative product sends ties away from zero. The last bit is shifted out on its own, so
    // that adding the half cannot overflow.
    const Vector halves =
        hn::Shr(hn::Add(product, hn::And(hn::BroadcastSignBit(product), tie_breaker_)), all_but_last_bit_);
    return hn::ShiftRight<1>(hn::Add(halves, hn::Set(Tag(), 1)));
  }

 private:
  HWY_INLINE Vector high_half(Vector x) const {
    const Tag tag;
#if HWY_TARGET == HWY_SCALAR
    return hn::Set(
        tag, static_cast<int32_t>((int64_t{hn::GetLane(x)} * hn::GetLane(significand_) + nudge_) >> 31));
#else
    const hn::Repartition<uint64_t, Tag> wide;
    const auto nudge = hn::Set(wide, nudge_);
    const auto even = hn::Add(hn::BitCast(wide, hn::MulEven(x, significand_)), nudge);
    const auto odd = hn::Add(hn::BitCast(wide, hn::MulEven(hn::Shuffle2301(x), significand_)), nudge);
    return hn::OddEven(hn::BitCast(tag, hn::Add(odd, odd)), hn::BitCast(tag, hn::ShiftRight<31>(even)));
#endif
  }

  bool is_shift_;
  bool rounds_again_;
  uint32_t nudge_;  // Half of the product's last bit, where that is rounded.
  Vector tie_breaker_;
  Vector significand_;
  Vector left_;
  Vector all_but_last_bit_;
};

template <class Tag, class T>
HWY_INLINE hn::Vec<Tag> load_steps(Tag tag, Stream<T> run, size_t at, int32_t zero_point) {
  const auto stored = run.step == 0 ? hn::Set(tag, *run.elements) : load_widened(tag, run.elements + at);
  return hn::Sub(stored, hn::Set(tag, zero_point));
}

template <class Tag>
class Combiner {
 public:
  using Vector = hn::Vec<Tag>;

  HWY_INLINE explicit Combiner(const Combination& with)
      : first_(with.first, with.headroom, with.rescaling),
        second_(with.second, with.headroom, with.rescaling),
        output_(with.output, 0, with.rescaling) {}

  template <Combination::Kind Kind>
  HWY_INLINE Vector steps(Vector a, Vector b) const {
    using enum Combination::Kind;
    if constexpr (Kind == product) {
      return output_.times(hn::Mul(a, b));
    } else if constexpr (Kind == rectified_product) {
      return hn::IfThenElse(hn::Lt(a, hn::Zero(Tag())), output_.times(hn::Mul(a, b)), first_.times(a));
    } else if constexpr (Kind == sum) {
      return output_.times(hn::Add(first_.times(a), second_.times(b)));
    } else {
      const Vector apart = hn::Sub(first_.times(a), second_.times(b));
      return output_.times(Kind == squared_difference ? hn::Mul(apart, apart) : apart);
    }
  }

 private:
  LaneMultiplier<Tag> first_;
  LaneMultiplier<Tag> second_;
  LaneMultiplier<Tag> output_;
};

/// `count` fills at least one vector. The last one overlaps the one before it.
template <Combination::Kind Kind, class Tag, class T>
void combine_vectors(Tag tag, const Combination with, Stream<T> first, Stream<T> second, size_t count,
                     T* out) {
  constexpr size_t lanes = lanes_of<Tag>;
  const Combiner<Tag> combiner(with);
  const hn::Rebind<T, Tag> narrow;
  for (size_t start = 0; start < count; start += lanes) {
    const size_t at = std::min(start, count - lanes);
    const auto a = load_steps(tag, first, at, with.first_zero_point);
    const auto b = load_steps(tag, second, at, with.second_zero_point);
    const auto stored = hn::Add(combiner.template steps<Kind>(a, b), hn::Set(tag, with.output_zero_point));
    const auto bounded = clamp(stored, hn::Set(tag, with.low), hn::Set(tag, with.high));
    hn::StoreU(hn::DemoteTo(narrow, bounded), narrow, out + at);
  }
}

template <class Tag, class T>
void combine_by_kind(Tag tag, const Combination& with, Stream<T> first, Stream<T> second, size_t count,
                     T* out) {
  using enum Combination::Kind;
  switch (with.kind) {
    case sum:
      return combine_vectors<sum>(tag, with, first, second, count, out);
    case difference:
      return combine_vectors<difference>(tag, with, first, second, count, out);
    case squared_difference:
      return combine_vectors<squared_difference>(tag, with, first, second, count, out);
    case product:
      return combine_vectors<product>(tag, with, first, second, count, out);
    case rectified_product:
      return combine_vectors<rectified_product>(tag, with, first, second, count, out);
  }
}

template <class T>
void combine(const Combination& with, Stream<T> first, Stream<T> second, size_t count, T* out) {
  if (count >= lanes_of<IntTag>) {  // NOLINT(bugprone-branch-clone): alike only where vectors are that short.
    combine_by_kind(IntTag(), with, first, second, count, out);
  } else {
    combine_by_kind(hn::CappedTag<int32_t, shortest_combined_run>(), with, first, second, count, out);
  }
}

}  // namespace tqlint::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
