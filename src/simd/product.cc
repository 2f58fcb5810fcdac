#include "simd/product.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <type_traits>

#include "simd/kernels.h"

namespace tqlint::simd {
namespace {

/// So many products of 255 * 255 stay within the 24 bits of a float.
constexpr size_t max_whole_float_terms = 256;

const Method& method_for(const ProductShape& shape) {
  const Kernels& available = kernels();
  if (shape.input.element == Element::float32) {
    return shape.depthwise ? available.depthwise_floats : available.floats;
  }
  const bool wide = shape.input.element == Element::int16 || shape.weights.element == Element::int16;
  if (shape.depthwise) {
    const bool fits_float = !wide && shape.runs <= max_whole_float_terms;
    return fits_float ? available.depthwise_whole_floats : available.depthwise_doubles;
  }
  if (wide) {
    const bool has_plain_weights = shape.weights.element == Element::int8 && shape.weights.zero_point == 0;
    return has_plain_weights ? available.wide_words : available.doubles;
  }
  const bool plain_int8 = shape.input.element == Element::int8 && shape.weights.element == Element::int8 &&
                          shape.weights.zero_point == 0;
  return plain_int8 && available.bytes.run != nullptr ? available.bytes : available.words;
}

/// Packs `count` weights of one channel into the steps of a panel, which are `step` apart.
template <class Packed, class Stored>
void pack_stretch(const Stored* from, size_t from_step, size_t count, int32_t zero_point, Packed* to,
                  size_t step) {
  constexpr size_t group = step_bytes / sizeof(Packed);
  for (size_t k = 0; k < count; k += group, to += step) {
    for (size_t i = 0; i < group && k + i < count; ++i) {
      to[i] = static_cast<Packed>(from[(k + i) * from_step] - zero_point);
    }
  }
}

/// The same for whole steps that need no conversion, of as many channels as fill a cache line of the panel.
template <class T>
void copy_steps(const T* from, size_t channel_step, size_t channels, size_t count, T* to, size_t step) {
  constexpr size_t group = step_bytes / sizeof(T);
  for (size_t k = 0; k < count; k += group, to += step) {
#pragma GCC unroll 16
    for (size_t c = 0; c < channels; ++c) {
      std::memcpy(to + c * group, from + c * channel_step + k, step_bytes);
    }
  }
}

/// The same for `width` channels that are stored side by side, as they are in a panel.
template <class Packed, class Stored>
void pack_across(const Stored* __restrict from, size_t depth, size_t depth_step, size_t width,
                 int32_t zero_point, Packed* __restrict to, size_t step) {
  constexpr size_t group = step_bytes / sizeof(Packed);
  size_t k = 0;
  for (; k + group <= depth; k += group, to += step) {
    for (size_t c = 0; c < width; ++c) {
#pragma GCC unroll 4
      for (size_t i = 0; i < group; ++i) {
        to[c * group + i] = static_cast<Packed>(from[(k + i) * depth_step + c] - zero_point);
      }
    }
  }
  for (size_t c = 0; c < width && k < depth; ++c) {
    pack_stretch(from + k * depth_step + c, depth_step, depth - k, zero_point, to + c * group, step);
  }
}

/// Packs `width` channels from `first` on, into a panel that is `padded_width` wide.
template <class Packed, class Stored>
void pack_panel(const ProductShape& shape, const Weights& weights, size_t first, size_t width,
                size_t padded_width, Packed* panel) {
  constexpr size_t group = step_bytes / sizeof(Packed);
  constexpr size_t line_channels = cache_line / step_bytes;
  const size_t step = padded_width * group;
  const Stored* stored = static_cast<const Stored*>(weights.data) + first * weights.channel_step;
  for (const size_t run_start : weights.run_starts) {
    if (weights.channel_step == 1) {
      pack_across(stored + run_start, shape.depth, weights.depth_step, width, shape.weights.zero_point, panel,
                  step);
    } else {
      size_t copied = 0;
      if constexpr (std::is_same_v<Packed, Stored>) {  // Such weights have no zero point.
        copied = weights.depth_step == 1 ? shape.depth / group * group : 0;
        for (size_t c = 0; c < width; c += line_channels) {
          copy_steps(stored + c * weights.channel_step + run_start, weights.channel_step,
                     std::min(line_channels, width - c), copied, panel + c * group, step);
        }
      }
      // So few steps of the panel stay in the cache while they are filled.
      constexpr size_t stretch = 32 * group;
      for (size_t k = copied; k < shape.depth; k += stretch) {
        for (size_t c = 0; c < width; ++c) {
          pack_stretch(stored + c * weights.channel_step + run_start + k * weights.depth_step,
                       weights.depth_step, std::min(stretch, shape.depth - k), shape.weights.zero_point,
                       panel + k * padded_width + c * group, step);
        }
      }
    }
    panel += round_up(shape.depth, group) * padded_width;
  }
}

template <class Packed, class Stored>
void pack_panels(const ProductShape& shape, const Method& method, const Weights& weights, Share share,
                 std::byte* panels) {
  const size_t channel_bytes = method.steps(shape) * step_bytes;
  const size_t count = round_up(shape.channels, method.panel_width) / method.panel_width;
  for (size_t index = share.begin(count); index < share.end(count); ++index) {
    const size_t first = index * method.panel_width;
    const size_t width = std::min(method.panel_width, shape.channels - first);
    const size_t padded_width = round_up(width, method.lanes);
    std::byte* panel = panels + first * channel_bytes;
    if (width < padded_width || shape.depth % method.group != 0) {
      std::fill_n(panel, padded_width * channel_bytes, std::byte{0});
    }
    pack_panel<Packed, Stored>(shape, weights, first, width, padded_width, reinterpret_cast<Packed*>(panel));
  }
}

template <class Packed>
void pack_integers(const ProductShape& shape, const Method& method, const Weights& weights, Share share,
                   std::byte* panels) {
  if (shape.weights.element == Element::int8) {
    pack_panels<Packed, int8_t>(shape, method, weights, share, panels);
  } else if (shape.weights.element == Element::uint8) {
    pack_panels<Packed, uint8_t>(shape, method, weights, share, panels);
  } else {
    pack_panels<Packed, int16_t>(shape, method, weights, share, panels);
  }
}

int64_t integer_bias(const Weights& weights, size_t channel) {
  if (weights.bias == nullptr) {
    return 0;
  }
  // No runtime is defined beyond 2^47. This bound keeps the sums exact in a double.
  constexpr int64_t bound = int64_t{1} << 52;
  return weights.bias_is_int64 ? std::clamp(static_cast<const int64_t*>(weights.bias)[channel], -bound, bound)
                               : static_cast<const int32_t*>(weights.bias)[channel];
}

int64_t sum_of_weights(const ProductShape& shape, const Weights& weights, size_t channel) {
  const int8_t* from = static_cast<const int8_t*>(weights.data) + channel * weights.channel_step;
  const auto add_int16 = [](int16_t a, int8_t b) { return static_cast<int16_t>(a + b); };
  int64_t sum = 0;
  for (const size_t run_start : weights.run_starts) {
    size_t k = 0;
    for (; weights.depth_step == 1 && k + cache_line <= shape.depth; k += cache_line) {
      // A fixed count, so that the compiler vectorizes it.
      sum += std::accumulate(from + run_start + k, from + run_start + k + cache_line, int16_t{0}, add_int16);
    }
    for (; k < shape.depth; ++k) {
      sum += from[run_start + k * weights.depth_step];
    }
  }
  return sum;
}

void pack_bias(const ProductShape& shape, const Method& method, const Weights& weights, std::byte* packed) {
  const Arithmetic arithmetic = method.arithmetic;
  for (size_t c = 0; c < shape.channels; ++c) {
    if (arithmetic == Arithmetic::floats) {
      reinterpret_cast<float*>(packed)[c] = weights.bias ? static_cast<const float*>(weights.bias)[c] : 0;
    } else if (arithmetic == Arithmetic::doubles || arithmetic == Arithmetic::wide_words) {
      reinterpret_cast<double*>(packed)[c] = static_cast<double>(integer_bias(weights, c));
    } else {
      const int64_t excess = arithmetic == Arithmetic::bytes ? (shape.input.zero_point + method.byte_offset) *
                                                                   sum_of_weights(shape, weights, c)
                                                             : 0;
      reinterpret_cast<int32_t*>(packed)[c] = static_cast<int32_t>(integer_bias(weights, c) - excess);
    }
  }
}

}  // namespace

Product::Product(const ProductShape& shape) : shape_(shape), method_(&method_for(shape)) {}

size_t Product::packed_bytes() const {
  const size_t panels = round_up(shape_.channels, method_->lanes) * method_->steps(shape_) * step_bytes;
  return method_->weights_start(shape_.channels) + round_up(panels, cache_line);
}

size_t Product::panel_width() const {
  return method_->panel_width;
}

void Product::pack(const Weights& weights, std::byte* packed, Share share) const {
  if (share.index == 0) {
    std::fill_n(packed, method_->weights_start(shape_.channels), std::byte{0});
    pack_bias(shape_, *method_, weights, packed);
  }
  std::byte* panels = packed + method_->weights_start(shape_.channels);
  switch (method_->arithmetic) {
    case Arithmetic::floats:
      return pack_panels<float, float>(shape_, *method_, weights, share, panels);
    case Arithmetic::whole_floats:
    case Arithmetic::doubles:
      return pack_integers<float>(shape_, *method_, weights, share, panels);
    case Arithmetic::words:
    case Arithmetic::wide_words:
      return pack_integers<int16_t>(shape_, *method_, weights, share, panels);
    case Arithmetic::bytes:
      return pack_panels<int8_t, int8_t>(shape_, *method_, weights, share, panels);
  }
}

bool Product::reads_in_place() const {
  // A depthwise product reads whole vectors, which may pass the end of the input.
  return method_->arithmetic == Arithmetic::floats && !shape_.depthwise;
}

size_t Product::staged_size() const {
  return method_->staged_size;
}

void Product::stage(const void* input, size_t count, std::byte* staged) const {
  method_->stage(input, shape_.input, count, staged);
}

void Product::stage_zeros(size_t count, std::byte* staged) const {
  const int zero =
      method_->arithmetic == Arithmetic::bytes ? shape_.input.zero_point + method_->byte_offset : 0;
  std::memset(staged, zero, count * staged_size());
}

void Product::run(const Operands& operands) const {
  method_->run(shape_, operands);
}

}  // namespace tqlint::simd
