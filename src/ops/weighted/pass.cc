#include "ops/weighted/pass.h"

#include <algorithm>
#include <cstring>

#include "simd/aligned.h"

namespace tqlint {
namespace {

/// The staged bytes that a band aims at: well within any second-level cache.
constexpr size_t band_bytes = size_t{128} * 1024;

/// A band has at least so many outputs, since all the weights are read once for each band.
constexpr size_t min_band_outputs = 192;

bool is_depthwise(const Geometry& geometry) {
  return geometry.groups > 1 && geometry.groups == geometry.input_channels;
}

/// True if the taps of a line follow one another in both the input and the filter, and so make one run.
bool taps_adjoin(const Geometry& geometry, const Sweep& width) {
  if (width.taps.empty() || geometry.groups != 1 ||
      geometry.filter.taps[2] != geometry.input_channels * geometry.filter.input_channel) {
    return false;
  }
  const auto apart = [](Sweep::Tap a, Sweep::Tap b) {
    return b.index != a.index + 1 || b.offset != a.offset + 1;
  };
  return std::ranges::adjacent_find(width.taps, apart) == width.taps.end();
}

simd::ProductShape product_shape(const Geometry& geometry, const PerAxis<Sweep>& sweeps, simd::Format input,
                                 simd::Format weights) {
  const auto& [z, y, x] = sweeps;
  const size_t taps_in_run = taps_adjoin(geometry, x) ? x.taps.size() : 1;
  const bool depthwise = is_depthwise(geometry);
  return {.input = input,
          .weights = weights,
          .channels = geometry.output_channels / (depthwise ? 1 : geometry.groups),
          .runs = z.taps.size() * y.taps.size() * x.taps.size() / taps_in_run,
          .depth = geometry.input_channels / geometry.groups * taps_in_run,
          .depthwise = depthwise};
}

/// Spreads `count` elements so that each stands `repeats` times.
template <class T>
void repeat_each(std::byte* data, size_t count, size_t repeats) {
  T* elements = reinterpret_cast<T*>(data);
  for (size_t i = count; i-- > 0;) {
    std::fill_n(elements + i * repeats, repeats, T{elements[i]});
  }
}

}  // namespace

Pass::Pass(const Geometry& geometry, const PerAxis<Sweep>& sweeps, simd::Format input, simd::Format weights)
    : product_(product_shape(geometry, sweeps, input, weights)),
      filter_(geometry.filter),
      input_channels_(geometry.input_channels),
      output_channels_(geometry.output_channels),
      products_(is_depthwise(geometry) ? 1 : geometry.groups),
      repeats_(is_depthwise(geometry) ? output_channels_ / input_channels_ : 1),
      pixel_(input_channels_ * repeats_) {
  for (size_t i = 0; i < sweeps.size(); ++i) {
    const Sweep& sweep = sweeps[i];
    const int64_t origin = sweep.taps.empty() ? 0 : sweep.taps.front().offset;
    axes_[i] = {.count = static_cast<size_t>(sweep.count),
                .input_step = static_cast<size_t>(sweep.input_step),
                .output_start = static_cast<size_t>(sweep.output_start),
                .output_step = static_cast<size_t>(sweep.output_step),
                .origin = origin,
                .span = sweep.taps.empty() ? 0 : sweep.taps.back().offset - origin + 1,
                .input_size = geometry.input[i],
                .output_size = static_cast<size_t>(geometry.output[i])};
  }
  const bool reads_nothing = product_.shape().runs * product_.shape().depth == 0;
  in_place_ = reads_nothing || (product_.reads_in_place() && std::ranges::all_of(axes_, &Axis::is_unpadded));
  choose_band();
  place_runs(sweeps);
}

void Pass::choose_band() {
  const auto& [z, y, x] = axes_;
  if (in_place_) {
    band_ = y.count;
    line_ = x.input_size * pixel_;
    plane_ = y.input_size * line_;
    return;
  }
  const double line_bytes = static_cast<double>(x.reach(x.count)) * static_cast<double>(z.span) *
                            static_cast<double>(pixel_ * product_.staged_size());
  const size_t to_fill_cache = static_cast<size_t>(band_bytes / line_bytes) / y.input_step;
  const size_t to_outweigh_overlap = 2 * static_cast<size_t>(y.span) / y.input_step;
  const size_t to_reuse_weights = product_.shape().depthwise ? 1 : (min_band_outputs + x.count - 1) / x.count;
  const size_t bands =
      std::max<size_t>(y.count / std::max({to_fill_cache, to_outweigh_overlap, to_reuse_weights}), 1);
  band_ = (y.count + bands - 1) / bands;
  require<Unsupported>(line_bytes * static_cast<double>(y.reach(band_)) <= max_tensor_bytes,
                       "with its padding, the input is too large to run");
  line_ = x.reach(x.count) * pixel_;
  plane_ = y.reach(band_) * line_;
}

void Pass::place_runs(const PerAxis<Sweep>& sweeps) {
  const size_t runs = product_.shape().runs;
  if (runs == 0) {
    return;
  }
  const size_t runs_in_line = runs / (sweeps[0].taps.size() * sweeps[1].taps.size());
  for (const Sweep::Tap z : sweeps[0].taps) {
    for (const Sweep::Tap y : sweeps[1].taps) {
      for (const Sweep::Tap x : std::span(sweeps[2].taps).first(runs_in_line)) {
        weight_starts_.push_back(z.index * filter_.taps[0] + y.index * filter_.taps[1] +
                                 x.index * filter_.taps[2]);
        input_offsets_.push_back((z.offset - axes_[0].origin) * plane_ +
                                 (y.offset - axes_[1].origin) * line_ +
                                 (x.offset - axes_[2].origin) * pixel_);
      }
    }
  }
}

void Pass::pack(const StoredWeights& stored, std::byte* packed, simd::Share share) const {
  const simd::ProductShape& shape = product_.shape();
  for (size_t group = 0; group < products_; ++group) {
    const size_t channel = group * shape.channels;
    product_.pack({.data = stored.weights + channel * filter_.output_channel * size_of(shape.weights.element),
                   .channel_step = filter_.output_channel,
                   .run_starts = weight_starts_,
                   .depth_step = filter_.input_channel,
                   .bias = stored.bias != nullptr ? stored.bias + channel * stored.bias_size : nullptr,
                   .bias_is_int64 = stored.bias_size == sizeof(int64_t)},
                  packed + group * product_.packed_bytes(), share);
  }
}

size_t Pass::scratch_bytes() const {
  return in_place_ ? 0 : axes_[0].span * plane_ * product_.staged_size() + simd::cache_line;
}

void Pass::stage_pixels(const std::byte* input, size_t pixels, std::byte* staged) const {
  const size_t count = pixels * input_channels_;
  product_.stage(input, count, staged);
  if (repeats_ > 1 && product_.staged_size() == sizeof(float)) {
    repeat_each<float>(staged, count, repeats_);
  } else if (repeats_ > 1) {
    repeat_each<double>(staged, count, repeats_);
  }
}

void Pass::stage_plane(const std::byte* plane, int64_t first_line, int64_t lines, std::byte* staged) const {
  const Axis& x = axes_[2];
  const size_t input_pixel = input_channels_ * size_of(product_.shape().input.element);
  const size_t staged_pixel = pixel_ * product_.staged_size();
  const int64_t width = x.reach(x.count);
  const int64_t left = std::clamp<int64_t>(-x.origin, 0, width);
  const int64_t right = std::clamp<int64_t>(x.input_size - x.origin, left, width);
  const int64_t top = std::clamp<int64_t>(-first_line, 0, lines);
  const int64_t bottom =
      left == right ? top : std::clamp<int64_t>(axes_[1].input_size - first_line, top, lines);

  // Whole lines with no padding between them are staged at one go.
  const int64_t lines_at_once = x.origin == 0 && width == x.input_size ? bottom - top : 1;
  int64_t done = 0;  // In pixels.
  for (int64_t line = top; line < bottom; line += lines_at_once) {
    const int64_t start = line * width + left;
    const int64_t pixels = (right - left) * lines_at_once;
    const int64_t source = (first_line + line) * x.input_size + x.origin + left;
    product_.stage_zeros((start - done) * pixel_, staged + done * staged_pixel);
    stage_pixels(plane + source * input_pixel, pixels, staged + start * staged_pixel);
    done = start + pixels;
  }
  product_.stage_zeros((lines * width - done) * pixel_, staged + done * staged_pixel);
}

const std::byte* Pass::band_input(const PassOperands& operands, size_t z, size_t y, size_t lines) const {
  const auto& [depth, height, width] = axes_;
  const size_t input_size = size_of(product_.shape().input.element);
  if (in_place_) {
    return operands.input +
           (depth.start(z) * plane_ + height.start(y) * line_ + width.origin * pixel_) * input_size;
  }
  const size_t input_plane = height.input_size * width.input_size * input_channels_ * input_size;
  for (int64_t i = 0; i < depth.span; ++i) {
    const int64_t source = depth.start(z) + i;
    std::byte* staged = operands.scratch + i * plane_ * product_.staged_size();
    if (source >= 0 && source < depth.input_size) {
      stage_plane(operands.input + source * input_plane, height.start(y), height.reach(lines), staged);
    } else {
      product_.stage_zeros(plane_, staged);
    }
  }
  return operands.scratch;
}

void Pass::run(const std::byte* packed, const PassOperands& operands) const {
  const auto& [depth, height, width] = axes_;
  const size_t output_line = width.output_size * output_channels_;
  const size_t group_input_bytes = input_channels_ / products_ * product_.staged_size();
  simd::Operands band{.run_offsets = input_offsets_,
                      .grid = {.length = width.count,
                               .input_line_step = height.input_step * line_,
                               .input_step = width.input_step * pixel_,
                               .output_line_step = height.output_step * output_line,
                               .output_step = width.output_step * output_channels_},
                      .finish = operands.finish};
  for (size_t z = 0; z < depth.count; ++z) {
    for (size_t y = 0; y < height.count; y += band_) {
      band.grid.lines = std::min(band_, height.count - y);
      const std::byte* input = band_input(operands, z, y, band.grid.lines);
      const size_t line = (depth.output_start + z * depth.output_step) * height.output_size +
                          height.output_start + y * height.output_step;
      const size_t start = line * output_line + width.output_start * output_channels_;
      for (size_t group = 0; group < products_; ++group) {
        band.finish.first_channel = group * product_.shape().channels;
        band.input = input + group * group_input_bytes;
        band.packed = packed + group * product_.packed_bytes();
        band.output = operands.output + (start + band.finish.first_channel) * operands.output_size;
        product_.run(band);
      }
    }
  }
}

}  // namespace tqlint
