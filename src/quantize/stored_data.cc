#include "quantize/stored_data.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/float16.h"
#include "model/edit.h"
#include "model/extras.h"
#include "model/width.h"
#include "ops/support/encoding.h"
#include "ops/support/stored_weights.h"
#include "ops/traits.h"
#include "quantize/channels.h"
#include "quantize/pieces.h"
#include "quantize/weight_scales.h"

namespace tqlint {
namespace {

Bytes encode_constant(const Tensor& tensor) {
  const Quantization& parameters = tensor.quantization;
  const Channels channels = scale_groups_of(tensor);
  const TensorType type = is_packed(tensor.type) ? TensorType::INT8 : tensor.type;
  const size_t size = element_size(type);
  const Value stored = make_value(type, tensor.shape);
  const std::span<const float> reals = tensor.data.as<float>();
  if (channels.run == 1 && std::cmp_equal(std::ranges::count(parameters.zero_points, 0), channels.count)) {
    // A depthwise filter has a run for each weight, which is too short for a vector.
    std::vector<float> steps(stored.count());
    for (size_t start = 0; start < steps.size(); start += channels.count) {
      std::ranges::transform(reals.subspan(start), parameters.scales, &steps[start], std::divides{});
    }
    encode(steps, Affine{}, stored);
  } else {
    Value run{type, {0}};
    for_each_run(channels, [&](size_t channel, size_t start) {
      const Affine affine{parameters.scales[channel], static_cast<int32_t>(parameters.zero_points[channel])};
      for_each_piece(reals.subspan(start, channels.run), [&](std::span<const float> piece, size_t offset) {
        run.shape.front() = static_cast<int>(piece.size());
        run.data = stored.data + ((start + offset) * size);
        encode(piece, affine, run);
      });
    });
  }
  if (is_packed(tensor.type)) {
    const auto highest = static_cast<int8_t>(highest_weight(static_cast<int>(element_bits(tensor.type))));
    for (int8_t& step : stored.as<int8_t>()) {
      step = std::clamp(step, static_cast<int8_t>(-highest), highest);
    }
    return pack_weights(stored.as<int8_t>());
  }
  return {stored.owner, stored.bytes()};
}

template <class T>
Bytes encode_bias(const Tensor& bias) {
  const std::vector<float>& scales = bias.quantization.scales;
  const double limit = std::min(static_cast<double>(std::numeric_limits<T>::max()), 0x1p62);
  std::vector<T> stored(element_count(bias.shape));
  for (size_t i = 0; i < stored.size(); ++i) {
    const double steps = double{bias.data.as<float>()[i]} / scales[i % scales.size()];
    stored[i] = std::isnan(steps) ? 0 : static_cast<T>(std::clamp(std::round(steps), -limit, limit));
  }
  return Bytes::of(std::move(stored));
}

}  // namespace

void move_scales_to_tensor(Subgraph& graph, int weights) {
  const Tensor& blocked = graph.tensors[weights];
  std::vector<Float16> halves(blocked.quantization.scales.begin(), blocked.quantization.scales.end());
  const int scales =
      add_tensor(graph, {.name = fmt::format("block_scales_{}", graph.tensors.size()),
                         .type = TensorType::FLOAT16,
                         .shape = {blocked.shape.front(), blocked.shape.back() / weights_block},
                         .has_rank = true,
                         .data = Bytes::of(std::move(halves))});
  graph.tensors[weights].quantization = {};
  graph.tensors[weights].extras = std::make_shared<const TensorExtras>(
      TensorExtras{.tensor_scales = TensorScales{.scales = scales, .block_size = weights_block}});
}

Bytes encode_data(const Tensor& tensor, Slot::Role role) {
  if (role != Slot::Role::bias) {
    return encode_constant(tensor);
  }
  if (tensor.type == TensorType::FLOAT32) {
    return tensor.data;
  }
  return tensor.type == TensorType::INT64 ? encode_bias<int64_t>(tensor) : encode_bias<int32_t>(tensor);
}

}  // namespace tqlint
