// The output is cut into tiles of 2x2 pixels, each of which reads 4x4 inputs. A block of tiles is spread into
// sixteen planes, each plane is multiplied by a matrix of its own, and the products are collected into
// pixels.

#include "simd/winograd.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "simd/aligned.h"
#include "simd/kernels.h"

namespace tqlint::simd {
namespace {

constexpr size_t planes = TilePlanes::count;
constexpr size_t sum_size = 4;
constexpr std::array<size_t, 1> one_run{0};

/// With fewer, reading the larger weights costs more than the multiplications that are saved.
constexpr size_t fewest_tiles = 16;

/// A block's planes should stay in the second-level cache, unless it would then reread the weights too often.
constexpr size_t block_bytes = size_t{96} * 1024;
constexpr size_t fewest_block_tiles = 48;
constexpr size_t most_block_tiles = 2 * fewest_block_tiles;

/// Beyond this, four times an integer sum might not fit an int32.
constexpr size_t most_integer_channels = (size_t{1} << 31U) / (size_t{4} * 9 * 255 * 128);

/// How three taps along one axis make four factors, twice over so that integers stay whole.
constexpr std::array<std::array<int, 3>, 4> doubled_taps{{{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}}};

bool is_float(const SmallConvolution& convolution) {
  return convolution.input.element == Element::float32;
}

size_t tiles_along(const SmallConvolution::Axis& axis) {
  return static_cast<size_t>(axis.output + 1) / 2;
}

size_t tile_count(const SmallConvolution& convolution) {
  return tiles_along(convolution.down) * tiles_along(convolution.across);
}

ProductShape plane_shape(const SmallConvolution& convolution) {
  const Format factors{is_float(convolution) ? Element::float32 : Element::int12};
  return {.input = factors,
          .weights = factors,
          .channels = convolution.output_channels,
          .depth = convolution.input_channels};
}

size_t block_for(const SmallConvolution& convolution, size_t factor_size) {
  const size_t tile_bytes =
      planes * (convolution.input_channels * factor_size + convolution.output_channels * sum_size);
  const size_t most = std::clamp(block_bytes / tile_bytes / 12 * 12, fewest_block_tiles, most_block_tiles);
  const size_t tiles = tile_count(convolution);
  return tiles <= most_block_tiles ? tiles : most;
}

/// An odd number of cache lines, so that the planes do not compete for the same few places in the cache.
size_t plane_bytes(size_t tiles, size_t row_bytes) {
  return round_up(tiles * row_bytes, 2 * cache_line) + cache_line;
}

size_t padded_sum_bytes(const SmallConvolution& convolution) {
  return round_up(convolution.output_channels * sum_size, cache_line);
}

template <class Factor, class Stored>
void add_tap(const Stored* __restrict from, Factor multiple, size_t count, Factor* __restrict to) {
  for (size_t i = 0; i < count; ++i) {
    to[i] = static_cast<Factor>(to[i] + multiple * from[i]);
  }
}

/// The matrix of one plane, as [output channel, input channel], in units of `quarter`.
template <class Factor, class Stored>
void transform_weights(const Stored* weights, size_t plane, size_t depth, Factor quarter,
                       std::span<Factor> matrix) {
  std::ranges::fill(matrix, Factor{0});
  for (size_t row = 0; row < matrix.size(); row += depth) {
    for (size_t tap = 0; tap < 9; ++tap) {
      if (const int multiple = doubled_taps[plane / 4][tap / 3] * doubled_taps[plane % 4][tap % 3];
          multiple != 0) {
        add_tap(weights + 9 * row + tap * depth, static_cast<Factor>(quarter * multiple), depth,
                &matrix[row]);
      }
    }
  }
}

template <class Factor, class Stored>
void pack_planes(const Product& product, const Stored* weights, Factor quarter, Share share,
                 std::byte* packed) {
  const size_t depth = product.shape().depth;
  const size_t channels = product.shape().channels;
  const size_t width = product.panel_width();
  const size_t panels = round_up(channels, width) / width;
  std::vector<Factor> matrix(channels * depth);
  // One panel's filters stay in the cache for all the planes.
  for (size_t panel = share.begin(panels); panel < share.end(panels); ++panel) {
    const size_t first = panel * width * depth;
    const std::span rows(&matrix[first], std::min(width * depth, channels * depth - first));
    for (size_t plane = 0; plane < planes; ++plane) {
      transform_weights(weights + 9 * first, plane, depth, quarter, rows);
      product.pack({.data = matrix.data(), .channel_step = depth, .run_starts = one_run},
                   packed + plane * product.packed_bytes(), {panel, panels});
    }
  }
}

/// A filter of one sign, such as a blur, keeps the sign of its input, and a root or a logarithm after it may
/// rely on that. Here a sum that should be zero could come out just under it.
bool mixes_signs(const SmallConvolution& convolution, const float* weights) {
  const size_t size = 9 * convolution.input_channels;
  for (size_t channel = 0; channel < convolution.output_channels; ++channel) {
    const std::span filter(weights + channel * size, size);
    if (std::ranges::any_of(filter, [](float x) { return x < 0; }) !=
        std::ranges::any_of(filter, [](float x) { return x > 0; })) {
      return false;
    }
  }
  return true;
}

/// Where the parts of the scratch memory start.
struct ScratchLayout {
  size_t factor_plane;
  size_t product_plane;
  size_t products;
  size_t sums;     ///< A row for each pixel of a block, and one that takes what falls outside the image.
  size_t padding;  ///< A pixel of real zeros.
  size_t end;

  ScratchLayout(const SmallConvolution& convolution, size_t factor_size, size_t block)
      : factor_plane(plane_bytes(block, convolution.input_channels * factor_size)),
        product_plane(plane_bytes(block, convolution.output_channels * sum_size)),
        products(planes * factor_plane),
        sums(products + planes * product_plane),
        padding(sums + (4 * block + 1) * padded_sum_bytes(convolution)),
        end(padding + convolution.input_channels * size_of(convolution.input.element)) {}
};

}  // namespace

/// The convolution of one image.
class Winograd::Run {
 public:
  Run(const Winograd& plan, const std::byte* packed, const Finish& finish, std::byte* scratch)
      : convolution_(plan.convolution_),
        product_(plan.product_),
        transforms_(is_float(convolution_) ? kernels().float_tiles : kernels().int8_tiles),
        layout_(convolution_, product_.staged_size(), plan.block_),
        packed_(packed),
        finish_(finish),
        scratch_(scratch) {
    std::memset(scratch + layout_.padding, convolution_.input.zero_point, layout_.end - layout_.padding);
  }

  void spread(const std::byte* input, size_t first, size_t tiles) const {
    const auto& [format, weights, down, across, channels, output_channels] = convolution_;
    const auto pixel_bytes = static_cast<int64_t>(channels * size_of(format.element));
    const int64_t line_bytes = across.input * pixel_bytes;
    const std::byte* const padding = scratch_ + layout_.padding;
    std::array<const void*, planes * most_block_tiles> pixels;  // NOLINT(*-member-init): written first
    Corner corner = corner_of(first);
    for (size_t tile = 0; tile < tiles; ++tile, corner = next(corner)) {
      const int64_t top = corner.y - down.padding;
      const int64_t left = corner.x - across.padding;
      const bool is_whole = top >= 0 && top + 4 <= down.input && left >= 0 && left + 4 <= across.input;
      const void** pixel = &pixels[tile * planes];
      for (int64_t y = top; y < top + 4; ++y) {
#pragma GCC unroll 4
        for (int64_t column = 0; column < 4; ++column) {
          const int64_t x = left + column;
          const bool is_inside = is_whole || (y >= 0 && y < down.input && x >= 0 && x < across.input);
          *pixel++ = is_inside ? input + (y * line_bytes + x * pixel_bytes) : padding;
        }
      }
    }
    transforms_.spread({scratch_, layout_.factor_plane / product_.staged_size(), tiles, channels},
                       pixels.data(), format.zero_point);
  }

  void multiply(size_t tiles) const {
    const Grid grid{.length = tiles,
                    .input_step = convolution_.input_channels,
                    .output_step = convolution_.output_channels};
    const size_t plane_weights = product_.packed_bytes();
    for (size_t plane = 0; plane < planes; ++plane) {
      product_.run({.input = scratch_ + plane * layout_.factor_plane,
                    .run_offsets = one_run,
                    .packed = packed_ + plane * plane_weights,
                    .output = scratch_ + layout_.products + plane * layout_.product_plane,
                    .grid = grid});
    }
  }

  /// Floats go straight to the output, and integers by way of a row of sums.
  bool collect(size_t first, size_t tiles, void* output) const {
    const size_t channels = convolution_.output_channels;
    const size_t row_bytes = padded_sum_bytes(convolution_);
    std::byte* const sums = scratch_ + layout_.sums;
    std::array<void*, 4 * most_block_tiles> pixels;   // NOLINT(*-member-init): written first
    std::array<size_t, 4 * most_block_tiles> starts;  // NOLINT(*-member-init): written first
    size_t rows = 0;
    Corner corner = corner_of(first);
    for (size_t tile = 0; tile < tiles; ++tile, corner = next(corner)) {
      for (int64_t i = 0; i < 4; ++i) {
        const int64_t y = corner.y + i / 2;
        const int64_t x = corner.x + i % 2;
        void*& pixel = pixels[4 * tile + i];
        if (y >= convolution_.down.output || x >= convolution_.across.output) {
          pixel = scratch_ + layout_.padding - row_bytes;
          continue;
        }
        starts[rows] = (y * convolution_.across.output + x) * channels;
        pixel = is_float(convolution_) ? static_cast<std::byte*>(output) + starts[rows] * sizeof(float)
                                       : sums + rows * row_bytes;
        ++rows;
      }
    }
    const bool is_finite =
        transforms_.collect({scratch_ + layout_.products, layout_.product_plane / sum_size, tiles, channels},
                            packed_ + planes * product_.packed_bytes(), finish_, pixels.data());
    if (!is_float(convolution_)) {
      kernels().requantize({.sums = reinterpret_cast<const int32_t*>(sums),
                            .row_step = row_bytes / sum_size,
                            .rows = rows,
                            .width = channels,
                            .output = output,
                            .row_starts = starts.data()},
                           finish_.requantizer);
    }
    return is_finite;
  }

 private:
  /// The first output pixel of a tile.
  struct Corner {
    int64_t y;
    int64_t x;
  };

  Corner corner_of(size_t tile) const {
    const size_t line = tiles_along(convolution_.across);
    return {static_cast<int64_t>(2 * (tile / line)), static_cast<int64_t>(2 * (tile % line))};
  }

  Corner next(Corner corner) const {
    return corner.x + 2 < convolution_.across.output ? Corner{corner.y, corner.x + 2}
                                                     : Corner{corner.y + 2, 0};
  }

  const SmallConvolution& convolution_;
  const Product& product_;
  const TileTransforms& transforms_;
  ScratchLayout layout_;
  const std::byte* packed_;
  const Finish& finish_;
  std::byte* scratch_;
};

bool Winograd::suits(const SmallConvolution& convolution, const void* weights) {
  const bool is_plain_int8 = convolution.input.element == Element::int8 &&
                             convolution.weights.element == Element::int8 &&
                             convolution.weights.zero_point == 0;
  // The factors do not fit bytes, so a dot-product instruction does better on the plain convolution.
  const bool gains_in_int8 =
      is_plain_int8 && kernels().bytes.run == nullptr && convolution.input_channels <= most_integer_channels;
  const bool is_sound_in_float =
      is_float(convolution) && mixes_signs(convolution, static_cast<const float*>(weights));
  return (is_sound_in_float || gains_in_int8) && tile_count(convolution) >= fewest_tiles &&
         std::min(convolution.down.output, convolution.across.output) >= 2 &&
         std::min(convolution.input_channels, convolution.output_channels) >= TilePlanes::fewest_channels;
}

Winograd::Winograd(const SmallConvolution& convolution)
    : convolution_(convolution),
      product_(plane_shape(convolution)),
      block_(block_for(convolution, product_.staged_size())) {}

size_t Winograd::packed_bytes() const {
  return planes * product_.packed_bytes() + padded_sum_bytes(convolution_);
}

void Winograd::pack(const void* weights, const void* bias, std::byte* packed, Share share) const {
  if (is_float(convolution_)) {
    pack_planes(product_, static_cast<const float*>(weights), 0.25F, share, packed);
  } else {
    pack_planes(product_, static_cast<const int8_t*>(weights), int16_t{1}, share, packed);
  }
  if (share.index != 0) {
    return;
  }
  std::byte* const packed_bias = packed + planes * product_.packed_bytes();
  std::memset(packed_bias, 0, padded_sum_bytes(convolution_));
  if (bias != nullptr) {
    std::memcpy(packed_bias, bias, convolution_.output_channels * sum_size);
  }
}

size_t Winograd::scratch_bytes() const {
  return ScratchLayout(convolution_, product_.staged_size(), block_).end;
}

bool Winograd::run(const std::byte* packed, const void* input, void* output, const Finish& finish,
                   std::byte* scratch) const {
  const Run image(*this, packed, finish, scratch);
  const size_t count = tile_count(convolution_);
  for (size_t first = 0; first < count; first += block_) {
    const size_t tiles = std::min(block_, count - first);
    image.spread(static_cast<const std::byte*>(input), first, tiles);
    image.multiply(tiles);
    if (!image.collect(first, tiles, output)) {
      return false;
    }
  }
  return true;
}

}  // namespace tqlint::simd
