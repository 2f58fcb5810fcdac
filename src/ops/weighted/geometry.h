#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/support/window.h"

namespace tqlint {

/// Evenly spaced outputs along one axis, and the inputs that each of them reads.
struct Sweep {
  struct Tap {
    int index;       ///< In the filter.
    int64_t offset;  ///< Output i reads the input at i * input_step + offset, or padding beyond its ends.
  };

  int count = 1;
  int input_step = 1;
  int output_start = 0;
  int output_step = 1;
  std::vector<Tap> taps{{0, 0}};  ///< By rising offset.
};

/// Depth, height and width.
template <class T>
using PerAxis = std::array<T, 3>;

/// How far apart a filter's elements are stored.
struct FilterSteps {
  size_t output_channel = 0;
  size_t input_channel = 1;
  PerAxis<size_t> taps{};
};

/// Which inputs and weights make each output, for one item of a batch. Channels are innermost. Every layer
/// with weights is put in these terms: a dense one is a convolution with one tap.
struct Geometry {
  PerAxis<int> input{1, 1, 1};
  PerAxis<int> output{1, 1, 1};
  size_t input_channels = 0;
  size_t output_channels = 0;
  size_t groups = 1;
  FilterSteps filter;

  /// Together they make every output; where they overlap, the later one stands. A convolution has one pass.
  /// A transposed one has a pass for each set of outputs that use the same taps, so it multiplies no zeros.
  std::vector<PerAxis<Sweep>> passes;

  size_t input_count() const { return element_count(input) * input_channels; }
  size_t output_count() const { return element_count(output) * output_channels; }
};

/// The steps of a filter stored as [output channel, height, width, input channel].
FilterSteps outputs_first_filter(const Shape& shape);

/// The steps between the taps of a filter stored as [depth, height, width, channel, channel].
PerAxis<size_t> volume_filter_taps(const Shape& shape);

// These fill in the sizes and the passes. The caller adds the channels and the filter.

Geometry convolution_geometry(const PerAxis<Window>& windows);

/// The windows are those of the convolution that leads from the output back to the input.
Geometry transposed_geometry(const PerAxis<Window>& windows);

/// `rows` vectors of `depth` elements, times weights stored as [units, depth].
Geometry dense_geometry(int rows, size_t depth, size_t units);

}  // namespace tqlint
