// Turns the integer sums of a product into its output, while they are still in the cache.

#if defined(TQLINT_SIMD_REQUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TQLINT_SIMD_REQUANTIZE_INL_H
#undef TQLINT_SIMD_REQUANTIZE_INL_H
#else
#define TQLINT_SIMD_REQUANTIZE_INL_H
#endif

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "simd/kernels.h"
#include "simd/vector-inl.h"
#include "target/multiplier.h"

HWY_BEFORE_NAMESPACE();
namespace tqlint::simd::HWY_NAMESPACE {

HWY_INLINE int64_t rescale_one(int64_t sum, const Requantizer& by, size_t channel) {
  const int64_t value = by.wide ? sum : static_cast<int32_t>(sum);
  if (by.rescaling == Rescaling::in_double) {
    const double real = std::clamp(static_cast<double>(value) * by.factors[channel], -1e9, 1e9);
    return static_cast<int64_t>(real + std::copysign(0.49999999999999994, real));
  }
  const Multiplier multiplier{by.significands[channel], by.shifts[channel]};
  return by.wide ? rescale_wide(value, multiplier)
                 : rescale(static_cast<int32_t>(value), multiplier, by.rescaling);
}

/// Serves every case, one sum at a time.
template <class Output, class Sum>
void requantize_singly(const SumBlock<Sum> block, const Requantizer& by) {
  for (size_t row = 0; row < block.rows; ++row) {
    const Sum* sums = block.sums + row * block.row_step;
    Output* output = block.template output_row<Output>(row);
    for (size_t c = 0; c < block.width; ++c) {
      const int64_t value = rescale_one(static_cast<int64_t>(sums[c]), by, block.channel + c);
      output[c] = static_cast<Output>(std::clamp<int64_t>(value + by.output.zero_point, by.low, by.high));
    }
  }
}

#if HWY_TARGET != HWY_SCALAR

/// Rescales one vector of channels whose factors are all under a half. Either integer rounding is then one
/// addition to the 64-bit product and one shift. `twice` sends its ties away from zero, for which a negative
/// product has to be lowered first.
template <bool LowersNegatives>
class ChannelFactors {
 public:
  HWY_INLINE ChannelFactors(const Requantizer& by, size_t channel)
      : even_factors_(hn::LoadU(IntTag(), &by.significands[channel])),
        odd_factors_(hn::Shuffle2301(even_factors_)),
        shifts_(hn::Sub(hn::Set(IntTag(), -1), hn::LoadU(IntTag(), &by.shifts[channel]))),
        even_halves_(halves_for(shifts_, by.rescaling)),
        odd_halves_(halves_for(hn::Shuffle2301(shifts_), by.rescaling)) {}

  HWY_INLINE Ints rescaled(const int32_t* from) const {
    const Ints sums = hn::Load(IntTag(), from);
    const Longs even = rounded_products(sums, even_factors_, even_halves_);
    const Longs odd = rounded_products(hn::Shuffle2301(sums), odd_factors_, odd_halves_);
    const Ints high_words =
        hn::OddEven(hn::BitCast(IntTag(), odd), hn::BitCast(IntTag(), hn::ShiftRight<32>(even)));
    return hn::Shr(high_words, shifts_);
  }

 private:
  using LongTag = hn::ScalableTag<uint64_t>;
  using Longs = hn::Vec<LongTag>;

  /// For the even lanes.
  static HWY_INLINE Longs halves_for(Ints shifts, Rescaling rescaling) {
    const LongTag tag;
    const Longs counts = hn::And(hn::BitCast(tag, shifts), hn::Set(tag, 63));
    const Longs first_half = hn::Set(tag, rescaling == Rescaling::twice ? uint64_t{1} << 30U : 0);
    return hn::Add(hn::Shl(hn::Set(tag, uint64_t{1} << 31U), counts), first_half);
  }

  /// Of the even lanes.
  static HWY_INLINE Longs rounded_products(Ints sums, Ints factors, Longs halves) {
    const LongTag tag;
    if constexpr (LowersNegatives) {
      halves = hn::Sub(halves, hn::And(hn::BitCast(tag, sums), hn::Set(tag, uint64_t{1} << 31U)));
    }
    return hn::Add(hn::BitCast(tag, hn::MulEven(sums, factors)), halves);
  }

  Ints even_factors_;
  Ints odd_factors_;
  Ints shifts_;  // Of the product's high word.
  Longs even_halves_;
  Longs odd_halves_;
};

/// Stores the first `count` lanes, where that is most often all or half of them.
template <class Tag>
HWY_INLINE void store_row(hn::Vec<Tag> values, Tag tag, size_t count, int8_t* to) {
  if (HWY_UNLIKELY(count == lanes_of<Tag> / 2)) {
    hn::StoreU(hn::LowerHalf(values), hn::Half<Tag>(), to);
  } else {
    store_first(values, tag, count, to);
  }
}

/// Up to two vectors of such channels, to 8 bits, two rows at a time.
template <bool LowersNegatives>
HWY_INLINE void requantize_in_integers(const SumBlock<int32_t> block, const Requantizer& by) {
  constexpr size_t lanes = lanes_of<IntTag>;
  const ByteTag tag;
  const hn::Half<ByteTag> half;
  const size_t second_start = block.width > lanes ? lanes : 0;
  const ChannelFactors<LowersNegatives> first(by, block.channel);
  const ChannelFactors<LowersNegatives> second(by, block.channel + second_start);

  // Unsigned values are worked out as signed ones.
  const int32_t shift = by.output.element == Element::uint8 ? -128 : 0;
  const Words zero_point = hn::Set(WordTag(), static_cast<int16_t>(by.output.zero_point + shift));
  const SignedBytes low = hn::Set(tag, static_cast<int8_t>(by.low + shift));
  const SignedBytes high = hn::Set(tag, static_cast<int8_t>(by.high + shift));
  const SignedBytes sign = hn::Set(tag, static_cast<int8_t>(shift));

  for (size_t row = 0; row < block.rows; row += 2) {
    const size_t next = std::min(row + 1, block.rows - 1);
    const int32_t* upper = block.sums + row * block.row_step;
    const int32_t* lower = block.sums + next * block.row_step;
    const SignedBytes values =
        saturated_bytes(first.rescaled(upper), second.rescaled(upper + second_start), first.rescaled(lower),
                        second.rescaled(lower + second_start), zero_point);
    const SignedBytes stored = hn::Xor(clamp(values, low, high), sign);
    store_row(hn::LowerHalf(stored), half, block.width, block.output_row<int8_t>(row));
    store_row(hn::UpperHalf(half, stored), half, block.width, block.output_row<int8_t>(next));
  }
}

HWY_INLINE bool has_small_factors(const SumBlock<int32_t>& block, const Requantizer& by) {
  const IntTag ints;
  bool all_small = true;
  for (size_t c = 0; c < block.width; c += lanes_of<IntTag>) {
    all_small &= hn::AllTrue(ints, hn::Lt(hn::LoadU(ints, &by.shifts[block.channel + c]), hn::Zero(ints)));
  }
  return all_small;
}

/// One vector of doubles, to 8 bits.
HWY_INLINE void requantize_in_doubles(const SumBlock<int32_t> block, const Requantizer& by) {
  const DoubleTag doubles;
  const hn::Rebind<int32_t, DoubleTag> ints;
  const Doubles factors = hn::LoadU(doubles, &by.factors[block.channel]);
  const Doubles low = hn::Set(doubles, by.low - by.output.zero_point);
  const Doubles high = hn::Set(doubles, by.high - by.output.zero_point);
  const auto zero_point = hn::Set(ints, by.output.zero_point);
  for (size_t row = 0; row < block.rows; ++row) {
    const Doubles reals = hn::Mul(load_widened(doubles, block.sums + row * block.row_step), factors);
    const auto values = hn::DemoteTo(ints, nudge_outwards(doubles, clamp(reals, low, high)));
    store_low_bytes(hn::Add(values, zero_point), ints, block.width, block.output_row<uint8_t>(row));
  }
}

inline void requantize_to_bytes(const SumBlock<int32_t>& block, const Requantizer& by) {
  if (by.rescaling == Rescaling::in_double) {
    for (size_t c = 0; c < block.width; c += lanes_of<DoubleTag>) {
      requantize_in_doubles(block.columns(c, lanes_of<DoubleTag>), by);
    }
    return;
  }
  for (size_t c = 0; c < block.width; c += lanes_of<WordTag>) {
    const SumBlock<int32_t> part = block.columns(c, lanes_of<WordTag>);
    if (!has_small_factors(part, by)) {
      requantize_singly<uint8_t>(part, by);
    } else if (by.rescaling == Rescaling::twice &&
               by.low < by.output.zero_point) {  // A RELU hides negatives.
      requantize_in_integers<true>(part, by);
    } else {
      requantize_in_integers<false>(part, by);
    }
  }
}

/// One vector of 64-bit sums, to 16 bits. Returns false if a sum was too large for the result to be trusted:
/// its product with a 15-bit significand must fit a double, and its scaled value an int32.
template <bool InDouble>
HWY_INLINE bool requantize_wide(const SumBlock<double> block, const Requantizer& by) {
  const DoubleTag doubles;
  const hn::Rebind<int32_t, DoubleTag> ints;
  const hn::Rebind<int16_t, DoubleTag> words;
  const Doubles factors = hn::LoadU(doubles, &(InDouble ? by.factors : by.wide_factors)[block.channel]);
  const Doubles low = hn::Set(doubles, by.low);
  const Doubles high = hn::Set(doubles, by.high);
  Doubles largest = hn::Zero(doubles);
  for (size_t row = 0; row < block.rows; ++row) {
    const Doubles sums = hn::Load(doubles, block.sums + row * block.row_step);
    largest = hn::Max(largest, hn::Abs(sums));
    const Doubles reals = clamp(hn::Mul(sums, factors), low, high);
    const Doubles rounded =
        InDouble ? nudge_outwards(doubles, reals) : hn::Floor(hn::Add(reals, hn::Set(doubles, 0.5)));
    store_first(hn::DemoteTo(words, hn::DemoteTo(ints, rounded)), words, block.width,
                block.output_row<int16_t>(row));
  }
  const auto too_large = hn::Or(hn::Gt(largest, hn::Set(doubles, 0x1p37)),
                                hn::Gt(hn::Mul(largest, factors), hn::Set(doubles, 0x1p30)));
  return hn::AllFalse(doubles, too_large);
}

inline void requantize_to_words(const SumBlock<double>& block, const Requantizer& by) {
  for (size_t c = 0; c < block.width; c += lanes_of<DoubleTag>) {
    const SumBlock<double> part = block.columns(c, lanes_of<DoubleTag>);
    const bool exact = by.rescaling == Rescaling::in_double ? requantize_wide<true>(part, by)
                                                            : requantize_wide<false>(part, by);
    if (!exact) {
      requantize_singly<int16_t>(part, by);
    }
  }
}

#endif

template <class Sum>
void store_sums(const SumBlock<Sum> block) {
  for (size_t row = 0; row < block.rows; ++row) {
    int32_t* output = block.template output_row<int32_t>(row);
    const Sum* sums = block.sums + row * block.row_step;
    std::transform(sums, sums + block.width, output,
                   [](Sum sum) { return static_cast<int32_t>(static_cast<int64_t>(sum)); });
  }
}

/// Without a requantizer, stores the sums themselves.
template <class Sum>
HWY_NOINLINE void requantize(const SumBlock<Sum>& block, const Requantizer* by) {
  if (by == nullptr) {
    return store_sums(block);
  }
  const bool to_words = by->output.element == Element::int16;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_same_v<Sum, int32_t>) {
    if (!by->wide && !to_words) {
      return requantize_to_bytes(block, *by);
    }
  } else if (by->wide && to_words) {
    return requantize_to_words(block, *by);
  }
#endif
  return to_words ? requantize_singly<int16_t>(block, *by) : requantize_singly<uint8_t>(block, *by);
}

}  // namespace tqlint::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
