#pragma once

#include <algorithm>
#include <cstdint>

#include "model/options.h"
#include "ops/errors.h"
#include "ops/support/operands.h"

namespace tqlint {

using Padding = schema::Padding;

/// How a window slides along one axis of its input.
struct Window {
  /// The taps `first` to `last` - 1.
  struct Taps {
    int first;
    int last;

    int count() const { return last - first; }
  };

  int input = 1;
  int size = 1;  ///< The number of taps.
  int stride = 1;
  int dilation = 1;
  int output = 1;
  int64_t padding = 0;  ///< Before the input. Where the total is odd, there is one more after it.

  /// Where a tap of the window at an output position falls in the input; beyond its ends for padding.
  int64_t source(int position, int tap) const {
    return int64_t{position} * stride + int64_t{tap} * dilation - padding;
  }

  /// The taps that fall within the input.
  Taps taps_inside(int position) const {
    const auto taps_before = [&](int64_t edge) {
      const int64_t distance = edge - source(position, 0);
      return static_cast<int>(std::clamp<int64_t>((distance + dilation - 1) / dilation, 0, size));
    };
    return {taps_before(0), taps_before(input)};
  }
};

/// The window of a convolution or a pool. As in LiteRT, one that is less than two strides too large for VALID
/// padding gives an empty output. Throws InvalidOperator or SizeMismatch.
inline Window slide_window(Padding padding, int input, int size, int stride, int dilation = 1) {
  require(padding == Padding::SAME || padding == Padding::VALID, "the padding is neither SAME nor VALID");
  require(size > 0, "the window has a size of {}", size);
  require(stride > 0, "the stride is {}, but must be positive", stride);
  require(dilation > 0, "the dilation is {}, but must be positive", dilation);

  const int64_t extent = int64_t{size - 1} * dilation + 1;
  const int64_t output = (int64_t{input} + stride - (padding == Padding::SAME ? 1 : extent)) / stride;
  require<SizeMismatch>(output >= 0, "a window {} wide does not fit in an input {} wide", extent, input);
  const int64_t total_padding = std::max<int64_t>((output - 1) * stride + extent - input, 0);
  return {.input = input,
          .size = size,
          .stride = stride,
          .dilation = dilation,
          .output = as_dimension(output),
          .padding = total_padding / 2};
}

}  // namespace tqlint
