// The transforms behind winograd.h.

#if defined(TQLINT_SIMD_WINOGRAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TQLINT_SIMD_WINOGRAD_INL_H
#undef TQLINT_SIMD_WINOGRAD_INL_H
#else
#define TQLINT_SIMD_WINOGRAD_INL_H
#endif

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "simd/kernels.h"
#include "simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tqlint::simd::HWY_NAMESPACE {

template <class T>
using ChannelTag = hn::CappedTag<T, TilePlanes::fewest_channels>;

/// Four neighbours along one axis become the four factors that the weights meet.
template <class Vector>
HWY_INLINE void spread_four(Vector& a, Vector& b, Vector& c, Vector& d) {
  const Vector sum = hn::Add(b, c);
  a = hn::Sub(a, c);
  d = hn::Sub(b, d);
  c = hn::Sub(c, b);
  b = sum;
}

/// Four products become two neighbouring outputs, in `a` and `b`.
template <class Vector>
HWY_INLINE void collect_four(Vector& a, Vector& b, Vector c, Vector d) {
  a = hn::Add(hn::Add(a, b), c);
  b = hn::Sub(hn::Sub(b, c), d);
}

/// One vector of channels of one tile.
template <class Stored, class Factor>
HWY_INLINE void spread_vector(const void* const* pixels, size_t channel, int32_t zero_point, Factor* to,
                              size_t plane_step) {
  const ChannelTag<Factor> tag;
  Registers<hn::Vec<decltype(tag)>, TilePlanes::count> tile;
  HWY_UNROLL(16)
  for (size_t i = 0; i < TilePlanes::count; ++i) {
    const Stored* from = static_cast<const Stored*>(pixels[i]) + channel;
    if constexpr (std::is_same_v<Stored, Factor>) {
      tile[i] = hn::LoadU(tag, from);
    } else {
      tile[i] = load_widened(tag, from);
    }
  }
  HWY_UNROLL(4)
  for (size_t x = 0; x < 4; ++x) {
    spread_four(tile[x], tile[4 + x], tile[8 + x], tile[12 + x]);
  }
  HWY_UNROLL(4)
  for (size_t line = 0; line < TilePlanes::count; line += 4) {
    spread_four(tile[line], tile[line + 1], tile[line + 2], tile[line + 3]);
  }
  // This one is a sum of four pixels. The zero point cancels in the others, which are differences.
  tile[5] = hn::Sub(tile[5], hn::Set(tag, static_cast<Factor>(4 * zero_point)));
  HWY_UNROLL(16)
  for (size_t i = 0; i < TilePlanes::count; ++i) {
    hn::StoreU(tile[i], tag, to + i * plane_step);
  }
}

/// `pixels` has sixteen for each tile, line by line.
template <class Stored, class Factor>
void spread_tiles(const TilePlanes& planes, const void* const* pixels, int32_t zero_point) {
  constexpr size_t lanes = lanes_of<ChannelTag<Factor>>;
  const auto [data, plane_step, tiles, channels] = planes;
  for (size_t tile = 0; tile < tiles; ++tile) {
    for (size_t start = 0; start < channels; start += lanes) {
      const size_t channel = std::min(start, channels - lanes);
      spread_vector<Stored>(pixels + tile * TilePlanes::count, channel, zero_point,
                            static_cast<Factor*>(data) + tile * channels + channel, plane_step);
    }
  }
}

/// Returns the sum of the four outputs before their clamp.
template <class Sum>
HWY_INLINE auto collect_vector(const Sum* from, size_t plane_step, const Sum* bias, const Finish& finish,
                               void* const* pixels, size_t channel) {
  const hn::ScalableTag<Sum> tag;
  Registers<hn::Vec<decltype(tag)>, 8> lines;
  HWY_UNROLL(4)
  for (size_t x = 0; x < 4; ++x) {
    lines[x] = hn::LoadU(tag, from + x * plane_step);
    lines[4 + x] = hn::LoadU(tag, from + (4 + x) * plane_step);
    collect_four(lines[x], lines[4 + x], hn::LoadU(tag, from + (8 + x) * plane_step),
                 hn::LoadU(tag, from + (12 + x) * plane_step));
  }
  collect_four(lines[0], lines[1], lines[2], lines[3]);
  collect_four(lines[4], lines[5], lines[6], lines[7]);
  const auto offset = hn::LoadU(tag, bias + channel);
  HWY_UNROLL(4)
  for (size_t i = 0; i < 4; ++i) {
    const auto sums = lines[i / 2 * 4 + i % 2];
    Sum* to = static_cast<Sum*>(pixels[i]) + channel;
    if constexpr (std::is_same_v<Sum, float>) {
      hn::StoreU(
          clamp_keeping_nan(hn::Add(sums, offset), hn::Set(tag, finish.low), hn::Set(tag, finish.high)), tag,
          to);
    } else {
      hn::StoreU(hn::Add(hn::ShiftRight<2>(sums), offset), tag,
                 to);  // Integer weights are held four times over.
    }
  }
  return hn::Add(hn::Add(lines[0], lines[1]), hn::Add(lines[4], lines[5]));
}

/// `pixels` has four for each tile. Floats are clamped, and integers are left as sums. Returns false if any
/// sum may not be finite.
template <class Sum>
bool collect_tiles(const TilePlanes& planes, const void* bias, const Finish& finish, void* const* pixels) {
  constexpr size_t lanes = lanes_of<hn::ScalableTag<Sum>>;
  const auto [data, plane_step, tiles, channels] = planes;
  const Finish bounds = finish;
  const hn::ScalableTag<Sum> tag;
  auto total = hn::Zero(tag);
  for (size_t tile = 0; tile < tiles; ++tile) {
    for (size_t start = 0; start < channels; start += lanes) {
      const size_t channel = std::min(start, channels - lanes);
      total =
          hn::Add(total, collect_vector(static_cast<const Sum*>(data) + tile * channels + channel, plane_step,
                                        static_cast<const Sum*>(bias), bounds, pixels + 4 * tile, channel));
    }
  }
  return std::is_integral_v<Sum> || std::isfinite(hn::GetLane(hn::SumOfLanes(tag, total)));
}

}  // namespace tqlint::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
