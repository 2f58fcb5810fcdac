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

#include "simd/product.h"
#include "simd/vector-inl.h"
#include "target/multiplier.h"

HWY_BEFORE_NAMESPACE();
namespace tqlint::simd::HWY_NAMESPACE {

/// The sums of some rows for some neighbouring channels. Each row of `sums` is padded to whole vectors.
template <class Sum>
struct SumBlock {
  const Sum* sums;
  size_t row_step;
  size_t rows;
  size_t width;
  size_t channel;  ///< The first, as the requantizer counts them.
  void* output;    ///< With `row_starts`, where each row's output starts, in elements.
  const size_t* row_starts;
  size_t column;  ///< The first channel's place in a row of the output.

  SumBlock columns(size_t first, size_t most) const {
    return {sums + first,    row_step, rows,       std::min(most, width - first),
            channel + first, output,   row_starts, column + first};
  }

  template <class T>
  T* output_row(size_t row) const {
    return static_cast<T*>(output) + row_starts[row] + column;
  }
};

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

/// One vector of channels whose factors are all under a half, to 8 bits. Both integer roundings take the high
/// half of a product and then shift it with ties rounded up. `twice` also rounds the product, and takes one
/// off a negative value, which sends its ties away from zero.
template <bool Twice>
HWY_INLINE void requantize_in_integers(const SumBlock<int32_t> block, const Requantizer& by) {
  const IntTag ints;
  const hn::RepartitionToWide<IntTag> longs;
  const hn::RebindToUnsigned<decltype(longs)> bits;
  const Ints even_factors = hn::LoadU(ints, &by.significands[block.channel]);
  const Ints odd_factors = hn::BitCast(ints, hn::ShiftRight<32>(hn::BitCast(bits, even_factors)));
  const auto half = hn::Set(longs, Twice ? int64_t{1} << 30 : 0);

  // The last bit is shifted out after the clamp, so that adding the half cannot overflow.
  const Ints all_but_last_bit = hn::Sub(hn::Set(ints, -1), hn::LoadU(ints, &by.shifts[block.channel]));
  const Ints low = hn::Set(ints, 2 * (by.low - by.output.zero_point));
  const Ints high = hn::Set(ints, 2 * (by.high - by.output.zero_point));
  const Ints zero_and_half = hn::Set(ints, 2 * by.output.zero_point + 1);

  for (size_t row = 0; row < block.rows; ++row) {
    const Ints sums = hn::Load(ints, block.sums + row * block.row_step);
    const auto even = hn::BitCast(bits, hn::Add(hn::MulEven(sums, even_factors), half));
    const auto odd = hn::BitCast(bits, hn::Add(hn::MulEven(hn::Shuffle2301(sums), odd_factors), half));
    Ints values =
        hn::OddEven(hn::BitCast(ints, hn::Add(odd, odd)), hn::BitCast(ints, hn::ShiftRight<31>(even)));
    if constexpr (Twice) {
      values = hn::Add(values, hn::BroadcastSignBit(sums));
    }
    values = clamp(hn::Shr(values, all_but_last_bit), low, high);
    values = hn::ShiftRight<1>(hn::Add(values, zero_and_half));
    store_low_bytes(values, ints, block.width, block.output_row<uint8_t>(row));
  }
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
  const IntTag ints;
  for (size_t c = 0; c < block.width; c += lanes_of<IntTag>) {
    const SumBlock<int32_t> part = block.columns(c, lanes_of<IntTag>);
    if (!hn::AllTrue(ints, hn::Lt(hn::LoadU(ints, &by.shifts[part.channel]), hn::Zero(ints)))) {
      requantize_singly<uint8_t>(part, by);
    } else if (by.rescaling == Rescaling::twice) {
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
    for (size_t c = 0; c < block.width; ++c) {
      output[c] = static_cast<int32_t>(static_cast<int64_t>(block.sums[row * block.row_step + c]));
    }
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
