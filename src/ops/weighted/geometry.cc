#include "ops/weighted/geometry.h"

#include <algorithm>
#include <map>
#include <utility>

namespace tqlint {
namespace {

Sweep sweep_of(const Window& window) {
  Sweep sweep{.count = window.output, .input_step = window.stride, .taps = {}};
  for (int tap = 0; tap < window.size; ++tap) {
    sweep.taps.push_back({tap, window.source(0, tap)});
  }
  return sweep;
}

/// A tap carries input i to output i * stride + shift, so it serves the outputs of one remainder alone.
std::vector<Sweep> transposed_sweeps(const Window& window) {
  std::map<int, std::vector<Sweep::Tap>> taps_by_remainder;
  for (int tap = window.size - 1; tap >= 0; --tap) {
    const int64_t shift = window.source(0, tap);
    const auto remainder = static_cast<int>((shift % window.stride + window.stride) % window.stride);
    if (remainder < window.input) {
      taps_by_remainder[remainder].push_back({tap, (remainder - shift) / window.stride});
    }
  }
  std::vector<Sweep> sweeps;
  sweeps.reserve(taps_by_remainder.size());
  for (auto& [remainder, taps] : taps_by_remainder) {
    sweeps.push_back({.count = (window.input - remainder - 1) / window.stride + 1,
                      .output_start = remainder,
                      .output_step = window.stride,
                      .taps = std::move(taps)});
  }
  return sweeps;
}

}  // namespace

FilterSteps outputs_first_filter(const Shape& shape) {
  const auto pixel = static_cast<size_t>(shape[3]);
  const size_t line = pixel * shape[2];
  return {.output_channel = line * shape[1], .taps = {0, line, pixel}};
}

PerAxis<size_t> volume_filter_taps(const Shape& shape) {
  const size_t pixel = static_cast<size_t>(shape[3]) * shape[4];
  return {pixel * shape[2] * shape[1], pixel * shape[2], pixel};
}

Geometry convolution_geometry(const PerAxis<Window>& windows) {
  const auto& [z, y, x] = windows;
  return {.input = {z.input, y.input, x.input},
          .output = {z.output, y.output, x.output},
          .passes = {{sweep_of(z), sweep_of(y), sweep_of(x)}}};
}

Geometry transposed_geometry(const PerAxis<Window>& windows) {
  Geometry geometry;
  PerAxis<std::vector<Sweep>> sweeps;
  PerAxis<Sweep> bias_alone;
  bool has_gaps = false;
  for (size_t axis = 0; axis < windows.size(); ++axis) {
    const Window& window = windows[axis];
    geometry.input[axis] = window.output;
    geometry.output[axis] = window.input;
    sweeps[axis] = transposed_sweeps(window);
    bias_alone[axis] = {.count = window.input, .input_step = 0, .taps = {}};
    has_gaps = has_gaps || std::ssize(sweeps[axis]) < std::min(window.stride, window.input);
  }
  if (has_gaps) {
    geometry.passes.push_back(bias_alone);
  }
  for (const Sweep& z : sweeps[0]) {
    for (const Sweep& y : sweeps[1]) {
      for (const Sweep& x : sweeps[2]) {
        geometry.passes.push_back({z, y, x});
      }
    }
  }
  return geometry;
}

Geometry dense_geometry(int rows, size_t depth, size_t units) {
  Geometry geometry = convolution_geometry({Window(), Window{.input = rows, .output = rows}, Window()});
  geometry.input_channels = depth;
  geometry.output_channels = units;
  geometry.filter.output_channel = depth;
  return geometry;
}

}  // namespace tqlint
