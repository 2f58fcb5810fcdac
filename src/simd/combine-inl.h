// The loop behind combine.h.

#if defined(TQLINT_SIMD_COMBINE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TQLINT_SIMD_COMBINE_INL_H
#undef TQLINT_SIMD_COMBINE_INL_H
#else
#define TQLINT_SIMD_COMBINE_INL_H
#endif

#include <algorithm>
#include <cmath>
#include <type_traits>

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

#if HWY_TARGET != HWY_SCALAR

/// An 8-bit sum or difference in floats, which takes a third of the instructions. It rounds as the integers
/// do wherever it is further from a tie than the two can differ, and says where it is not.
class SumEstimate {
 public:
  HWY_INLINE explicit SumEstimate(const Combination& with) {
    const double output = real_of(with.output) * one;
    const double shifted = output * (1 << with.headroom);
    const double first = real_of(with.first) * shifted;
    const double second = real_of(with.second) * (with.kind == Combination::Kind::sum ? shifted : -shifted);
    // Integers round three times before the last, each by at most one unit of the sum. Floats round seven
    // times, each within 2^-24 of the largest value, and are then truncated.
    const double largest = 256 * (first + std::abs(second) + one);
    margin_ = static_cast<int32_t>(std::min((3 * output) + (largest * 0x1p-21) + 2, one));
    first_ = static_cast<float>(first);
    second_ = static_cast<float>(second);
    offset_ = static_cast<float>(((with.output_zero_point + 0.5) * one) + margin_ -
                                 (first * with.first_zero_point) - (second * with.second_zero_point));
  }

  /// Whether few enough values are near a tie. Then none of them overflows either.
  bool pays() const { return margin_ < one / 512; }

  /// Of one vector of bytes. Returns false if any of them may be wrong.
  HWY_INLINE bool estimate(Stream<int8_t> first, Stream<int8_t> second, SignedBytes& stored) const {
    const FloatTag floats;
    const IntTag ints;
    Registers<Ints, 4> steps;
    Ints least_fraction = hn::Set(ints, 2 * margin_);
    HWY_UNROLL(4)
    for (size_t v = 0; v < 4; ++v) {
      const Floats a = hn::ConvertTo(floats, load_steps(ints, first, v * lanes_of<IntTag>, 0));
      const Floats b = hn::ConvertTo(floats, load_steps(ints, second, v * lanes_of<IntTag>, 0));
      const Floats partial = hn::MulAdd(a, hn::Set(floats, first_), hn::Set(floats, offset_));
      const Ints fixed = truncated(hn::MulAdd(b, hn::Set(floats, second_), partial));
      least_fraction = hn::Min(least_fraction, hn::And(fixed, hn::Set(ints, (1 << fraction_bits) - 1)));
      steps[v] = hn::ShiftRight<fraction_bits>(fixed);
    }
    stored = saturated_bytes(steps[0], steps[1], steps[2], steps[3], hn::Zero(WordTag()));
    return hn::AllTrue(ints, hn::Eq(least_fraction, hn::Set(ints, 2 * margin_)));
  }

 private:
  static constexpr int fraction_bits = 16;
  static constexpr double one = 1 << fraction_bits;

  /// For a shift within -31..0.
  static double real_of(Multiplier by) {
    return by.significand / static_cast<double>(int64_t{1} << (31 - by.shift));
  }

  float first_;
  float second_;
  float offset_;
  int32_t margin_;
};

/// Returns false, with nothing done, for a combination that the estimate does not suit.
inline bool combine_by_estimate(const Combination& with, Stream<int8_t> first, Stream<int8_t> second,
                                size_t count, int8_t* out) {
  constexpr size_t lanes = lanes_of<ByteTag>;
  const bool is_linear = with.kind == Combination::Kind::sum || with.kind == Combination::Kind::difference;
  if (!is_linear || count < lanes || std::max({with.first.shift, with.second.shift, with.output.shift}) > 0) {
    return false;
  }
  const SumEstimate sum(with);
  if (!sum.pays()) {
    return false;
  }
  const SignedBytes low = hn::Set(ByteTag(), static_cast<int8_t>(with.low));
  const SignedBytes high = hn::Set(ByteTag(), static_cast<int8_t>(with.high));
  for (size_t start = 0; start < count; start += lanes) {
    const size_t at = std::min(start, count - lanes);
    if (SignedBytes stored; HWY_LIKELY(sum.estimate(first.from(at), second.from(at), stored))) {
      hn::StoreU(clamp(stored, low, high), ByteTag(), out + at);
    } else {
      combine_by_kind(IntTag(), with, first.from(at), second.from(at), lanes, out + at);
    }
  }
  return true;
}

#endif

template <class T>
void combine(const Combination& with, Stream<T> first, Stream<T> second, size_t count, T* out) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_same_v<T, int8_t>) {
    if (combine_by_estimate(with, first, second, count, out)) {
      return;
    }
  }
#endif
  if (count >= lanes_of<IntTag>) {  // NOLINT(bugprone-branch-clone): alike only where vectors are that short.
    combine_by_kind(IntTag(), with, first, second, count, out);
  } else {
    combine_by_kind(hn::CappedTag<int32_t, shortest_combined_run>(), with, first, second, count, out);
  }
}

}  // namespace tqlint::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
