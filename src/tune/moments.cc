#include "tune/moments.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ops/support/window.h"
#include "rewrite/constant_values.h"
#include "rewrite/observe.h"
#include "simd/dense.h"

namespace tqlint {
namespace {

constexpr size_t widest_block = 256;
constexpr size_t rows_wanted = 4096;
constexpr size_t rows_per_batch = 256;

/// Where a layer's windows lie. A dense layer's are one pixel each, in an image one pixel wide.
struct Windows {
  Window down;
  Window across;
  size_t channels = 0;
  size_t images = 1;

  size_t count() const { return images * down.output * across.output; }
  size_t taps() const { return static_cast<size_t>(down.size) * across.size; }
};

template <class Options>
Windows convolution_windows(const Options& options, const Shape& input, const Shape& filter) {
  return {slide_window(options.padding, input[1], filter[1], options.stride_h, options.dilation_h_factor),
          slide_window(options.padding, input[2], filter[2], options.stride_w, options.dilation_w_factor),
          static_cast<size_t>(input[3]), static_cast<size_t>(input[0])};
}

Windows windows_of(const Operator& op, const Value& input, const Shape& filter) {
  if (op.code == OpCode::CONV_2D) {
    return convolution_windows(options_of<schema::Conv2DOptionsT>(op), input.shape, filter);
  }
  if (op.code == OpCode::DEPTHWISE_CONV_2D) {
    return convolution_windows(options_of<schema::DepthwiseConv2DOptionsT>(op), input.shape, filter);
  }
  const auto depth = static_cast<size_t>(filter.back());
  return {.channels = depth, .images = input.count() / depth};
}

/// Appends one window: tap by tap as the weights have it, or channel by channel for a depthwise layer.
void append_window(const Windows& windows, std::span<const float> input, size_t index, bool is_depthwise,
                   std::vector<float>& rows) {
  const auto x = static_cast<int>(index % windows.across.output);
  const auto y = static_cast<int>(index / windows.across.output % windows.down.output);
  const size_t image = index / windows.across.output / windows.down.output;
  const size_t start = rows.size();
  rows.resize(start + (windows.taps() * windows.channels));
  const Window::Taps down = windows.down.taps_inside(y);
  const Window::Taps across = windows.across.taps_inside(x);
  for (int i = down.first; i < down.last; ++i) {
    for (int j = across.first; j < across.last; ++j) {
      const size_t line = (image * windows.down.input) + windows.down.source(y, i);
      const size_t pixel = (line * windows.across.input) + windows.across.source(x, j);
      const size_t tap = (static_cast<size_t>(i) * windows.across.size) + j;
      for (size_t channel = 0; channel < windows.channels; ++channel) {
        const size_t column =
            is_depthwise ? (channel * windows.taps()) + tap : (tap * windows.channels) + channel;
        const float value = input[(pixel * windows.channels) + channel];
        rows[start + column] = std::isfinite(value) ? value : 0;
      }
    }
  }
}

/// Adds whole rows to the moments.
void add_rows(std::span<const float> rows, Moments& moments) {
  const size_t columns = moments.sums.size();
  const size_t count = rows.size() / columns;
  std::vector<float> by_column(rows.size());
  for (size_t row = 0; row < count; ++row) {
    for (size_t column = 0; column < columns; ++column) {
      by_column[(column * count) + row] = rows[(row * columns) + column];
      moments.sums[column] += rows[(row * columns) + column];
    }
  }
  for (size_t first = 0; first < columns && count > 0; first += moments.block) {
    const size_t width = std::min(moments.block, columns - first);
    const float* block = by_column.data() + (first * count);
    const simd::DenseWeights transposed({}, {}, block, width, count);
    simd::AlignedBytes scratch(transposed.scratch_bytes(width));
    std::vector<float> products(width * width);
    transposed.multiply(block, width, scratch.data(), products.data());
    std::vector<double>& total = moments.products[first / moments.block];
    total.resize(products.size());
    std::ranges::transform(total, products, total.begin(), std::plus{});
  }
  moments.rows += count;
}

/// A layer's moments, and the rows that wait to be added to them in one product.
struct Accumulator {
  Moments moments;
  std::vector<float> waiting;
};

class WindowObserver final : public SampleObserver {
 public:
  WindowObserver(const Model& model, size_t sample, size_t quota, std::map<Place, Accumulator>& totals)
      : model_(model), sample_(sample), quota_(quota), totals_(totals) {}

  void on_kernel(Place op, const Kernel& /*kernel*/, const Call& call) override {
    const auto total = totals_.find(op);
    if (total == totals_.end()) {
      return;
    }
    const Moments& layer = total->second.moments;
    const Shape& filter = model_.tensor(layer.weights).shape;
    const Windows windows = windows_of(model_.op(op), *call.inputs[0], filter);
    if (std::cmp_not_equal(windows.channels, filter.back())) {
      return;  // Groups, or a depth multiplier.
    }
    const size_t taken = std::min(quota_, windows.count());
    for (size_t i = 0; i < taken; ++i) {
      // One from each stretch, at a place that changes with the sample and follows no row of the image.
      const double offset = std::fmod(static_cast<double>((sample_ * taken) + i) * 0.6180339887, 1);
      const double position = (static_cast<double>(i) + offset) * static_cast<double>(windows.count()) /
                              static_cast<double>(taken);
      append_window(windows, call.in<float>(0), std::min(static_cast<size_t>(position), windows.count() - 1),
                    layer.is_depthwise, rows_[op]);
    }
  }

  void merge_in_order() override {
    for (const auto& [op, rows] : rows_) {
      Accumulator& total = totals_.at(op);
      total.waiting.insert(total.waiting.end(), rows.begin(), rows.end());
      if (total.waiting.size() >= rows_per_batch * total.moments.sums.size()) {
        add_rows(total.waiting, total.moments);
        total.waiting.clear();
      }
    }
  }

 private:
  const Model& model_;
  size_t sample_;
  size_t quota_;
  std::map<Place, Accumulator>& totals_;
  std::map<Place, std::vector<float>> rows_;
};

std::optional<Moments> empty_moments(const Model& model, Place place) {
  const Operator& op = model.op(place);
  const bool is_depthwise = op.code == OpCode::DEPTHWISE_CONV_2D;
  const std::span<const float> weights = constant_floats(model.subgraphs[place.subgraph], op.input(1));
  if ((op.code != OpCode::CONV_2D && op.code != OpCode::FULLY_CONNECTED && !is_depthwise) ||
      weights.empty()) {
    return std::nullopt;
  }
  Moments moments{.op = place,
                  .weights = {place.subgraph, op.input(1)},
                  .data = op.input(0),
                  .is_depthwise = is_depthwise};
  const Shape& shape = model.tensor(moments.weights).shape;
  const size_t columns = weights.size() / shape.front();
  const size_t blocks = is_depthwise ? shape.back() : (columns + widest_block - 1) / widest_block;
  moments.block = (columns + blocks - 1) / blocks;
  moments.sums.resize(columns);
  moments.products.resize(blocks);
  return moments;
}

}  // namespace

std::vector<Moments> moments_of(const Model& model, std::span<const Samples> samples,
                                const Workers& workers) {
  std::map<Place, Accumulator> totals;
  for (const Place place : operator_places(model)) {
    if (std::optional<Moments> moments = empty_moments(model, place)) {
      totals[place].moments = std::move(*moments);
    }
  }
  const size_t quota = 1 + (rows_wanted / samples.front().data->size());
  observe_samples(model, samples, workers, "tuning weights", [&](size_t sample) {
    return std::make_shared<WindowObserver>(model, sample, quota, totals);
  });

  std::vector<Moments> result;
  for (auto& [op, total] : totals) {
    add_rows(total.waiting, total.moments);
    if (total.moments.rows > 0) {
      result.push_back(std::move(total.moments));
    }
  }
  return result;
}

}  // namespace tqlint
