// The product of int16 inputs and int8 weights, whose sums pass 32 bits. It is taken in pieces that do not.

#if defined(TQLINT_SIMD_WIDE_PRODUCT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TQLINT_SIMD_WIDE_PRODUCT_INL_H
#undef TQLINT_SIMD_WIDE_PRODUCT_INL_H
#else
#define TQLINT_SIMD_WIDE_PRODUCT_INL_H
#endif

#include <algorithm>
#include <array>

#include "simd/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tqlint::simd::HWY_NAMESPACE {

/// So many products of an int16 and an int8 fit an int32. It is even, as a step of a panel holds two.
constexpr size_t most_narrow_terms = 510;

constexpr Method wide_layout = [] {
  Method method = layout_of<WordArithmetic>;
  method.arithmetic = Arithmetic::wide_words;
  method.bias_size = sizeof(double);
  return method;
}();

/// The sums of a strip of rows for one panel.
class WideSums {
 public:
  static constexpr size_t row_step = wide_layout.panel_width;

  /// `strip` has its outputs `row_step` apart.
  WideSums(const RowBlock& strip, const double* bias, size_t padded_width)
      : strip_(strip), width_(padded_width) {
    for (size_t row = 0; row < strip.count; ++row) {
      std::copy_n(bias, width_, &totals_[row * row_step]);
    }
  }

  /// Returns where the weights of the next piece start.
  const std::byte* add_piece(const void* input, std::span<const size_t> run_offsets, size_t depth,
                             const std::byte* weights) {
    static constexpr std::array<int32_t, row_step> no_bias{};
    const ProductShape shape{.channels = width_, .runs = run_offsets.size(), .depth = depth};
    const Operands piece{.input = input,
                         .run_offsets = run_offsets,
                         .packed = reinterpret_cast<const std::byte*>(no_bias.data()),
                         .output = piece_.data()};
    multiply_panel<WordArithmetic, false>(shape, piece, weights, 0, strip_);
    const DoubleTag tag;
    for (size_t row = 0; row < strip_.count; ++row) {
      for (size_t at = row * row_step; at < row * row_step + width_; at += lanes_of<DoubleTag>) {
        hn::Store(hn::Add(hn::Load(tag, &totals_[at]), load_widened(tag, &piece_[at])), tag, &totals_[at]);
      }
    }
    return weights + wide_layout.steps(shape) * width_ * step_bytes;
  }

  const double* totals() const { return totals_.data(); }

 private:
  static constexpr size_t size = (strip_rows + tile_rows(1)) * row_step;

  alignas(cache_line) std::array<double, size> totals_;
  alignas(cache_line) std::array<int32_t, size> piece_;
  const RowBlock& strip_;
  size_t width_;
};

inline void add_all_pieces(const ProductShape& shape, const Operands& operands, const std::byte* weights,
                           WideSums& sums) {
  const size_t runs_in_piece = std::max<size_t>(most_narrow_terms / std::max<size_t>(shape.depth, 1), 1);
  for (size_t run = 0; run < shape.runs; run += runs_in_piece) {
    const std::span<const size_t> runs =
        operands.run_offsets.subspan(run, std::min(runs_in_piece, shape.runs - run));
    for (size_t k = 0; k < shape.depth; k += most_narrow_terms) {
      weights = sums.add_piece(static_cast<const int16_t*>(operands.input) + k, runs,
                               std::min(most_narrow_terms, shape.depth - k), weights);
    }
  }
}

inline void run_wide_product(const ProductShape& shape, const Operands& operands) {
  const std::byte* panels = operands.packed + wide_layout.weights_start(shape.channels);
  const size_t channel_bytes = wide_layout.steps(shape) * step_bytes;
  const size_t rows = operands.grid.lines * operands.grid.length;
  RowBlock block;
  RowBlock strip;
  for (size_t first = 0; first < rows; first += strip_rows) {
    block.fill(operands.grid, first, std::min(strip_rows, rows - first));
    strip.count = block.count;
    for (size_t row = 0; row < strip.count + tile_rows(1); ++row) {
      strip.inputs[row] = block.inputs[row];
      strip.outputs[row] = row * WideSums::row_step;
    }
    for (size_t channel = 0; channel < shape.channels; channel += wide_layout.panel_width) {
      const size_t width = std::min(wide_layout.panel_width, shape.channels - channel);
      WideSums sums(strip, reinterpret_cast<const double*>(operands.packed) + channel,
                    round_up(width, wide_layout.lanes));
      add_all_pieces(shape, operands, panels + channel * channel_bytes, sums);
      requantize<double>(
          {sums.totals(), WideSums::row_step, block.count, width, operands.finish.first_channel + channel,
           operands.output, block.outputs.data(), channel},
          operands.finish.requantizer);
    }
  }
}

constexpr Method wide_method() {
  Method method = wide_layout;
  method.stage = stage<int16_t>;
  method.run = run_wide_product;
  return method;
}

}  // namespace tqlint::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
