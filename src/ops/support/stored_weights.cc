#include "ops/support/stored_weights.h"

#include <algorithm>

#include "base/float16.h"
#include "model/extras.h"
#include "model/width.h"
#include "ops/errors.h"
#include "ops/support/operands.h"
#include "simd/convert.h"

namespace tqlint {
namespace {

void decode_blocks(const Subgraph& graph, const Tensor& tensor, const int8_t* stored,
                   std::span<float> reals) {
  const TensorScales& blocks = *tensor_scales_of(tensor);
  require<Unsupported>(
      blocks.kind == TensorScales::Kind::blockwise && blocks.block_shape.empty() &&
          blocks.zero_points == absent && blocks.scales != absent && tensor.shape.size() == 2,
      "'{}' has its scales in another tensor, but is no matrix of symmetric blocks", tensor.name);
  require(blocks.block_size > 0 && tensor.shape.back() % blocks.block_size == 0,
          "the rows of '{}' do not divide into blocks of {}", tensor.name, blocks.block_size);
  const auto block = static_cast<size_t>(blocks.block_size);
  const Tensor& scales = graph.tensors[blocks.scales];
  require(scales.type == TensorType::FLOAT16 && scales.data.as<Float16>().size() >= reals.size() / block,
          "'{}' needs a constant float16 scale for each of its {} blocks", tensor.name, reals.size() / block);
  for (size_t start = 0; start < reals.size(); start += block) {
    const auto scale = static_cast<float>(scales.data.as<Float16>()[start / block]);
    simd::decode(stored + start, scale, 0, block, &reals[start]);
  }
}

template <class T>
void decode_channels(const Tensor& tensor, const T* stored, std::span<float> reals) {
  const Quantization& parameters = tensor.quantization;
  const size_t channels = parameters.scales.size();
  size_t run = reals.size();
  if (channels != 1) {
    const int axis = resolve_axis(parameters.axis, static_cast<int>(tensor.shape.size()));
    require(std::cmp_equal(tensor.shape[axis], channels), "'{}' has {} scales, but {} slices along axis {}",
            tensor.name, channels, tensor.shape[axis], axis);
    run = element_count(std::span(tensor.shape).subspan(axis + 1));
  }
  for (size_t start = 0; start < reals.size(); start += run) {
    const size_t channel = start / run % channels;
    const int64_t zero_point = parameters.zero_points.at(channel);
    require(std::in_range<int16_t>(zero_point), "'{}' has a zero point of {}", tensor.name, zero_point);
    simd::decode(stored + start, parameters.scales[channel], static_cast<int32_t>(zero_point), run,
                 &reals[start]);
  }
}

}  // namespace

Value unpack_integers(const Tensor& tensor, const Shape& shape) {
  require<Unsupported>(sparsity_of(tensor) == nullptr, "'{}' is sparse and of type {}", tensor.name,
                       name_of(tensor.type));
  const size_t count = element_count(shape);
  const Value values = make_value(TensorType::INT8, shape);
  const std::span<const uint8_t> packed = tensor.data.as<uint8_t>();
  simd::unpack_nibbles(packed.data(), count / 2, values.as<int8_t>().data());
  if (count % 2 != 0) {
    values.as<int8_t>().back() = static_cast<int8_t>(static_cast<int>((packed[count / 2] & 0xFU) ^ 8U) - 8);
  }
  return values;
}

Value unpack_weights(const Subgraph& graph, const Tensor& tensor) {
  Value values = unpack_integers(tensor, tensor.shape);
  if (tensor_scales_of(tensor) == nullptr) {
    return values;
  }
  Value reals = make_value(TensorType::FLOAT32, tensor.shape);
  decode_blocks(graph, tensor, values.as<int8_t>().data(), reals.as<float>());
  return reals;
}

std::vector<float> real_weights(const Subgraph& graph, const Tensor& tensor) {
  const Value stored =
      is_packed(tensor.type) ? unpack_integers(tensor, tensor.shape) : constant_value(tensor);
  require<Unsupported>(stored.type == TensorType::INT8 || stored.type == TensorType::UINT8,
                       "'{}' is a constant of type {}", tensor.name, name_of(tensor.type));
  std::vector<float> reals(stored.count());
  if (tensor_scales_of(tensor) != nullptr) {
    decode_blocks(graph, tensor, stored.as<int8_t>().data(), reals);
  } else if (stored.type == TensorType::UINT8) {
    decode_channels(tensor, stored.as<uint8_t>().data(), reals);
  } else {
    decode_channels(tensor, stored.as<int8_t>().data(), reals);
  }
  return reals;
}

Bytes pack_weights(std::span<const int8_t> values) {
  std::vector<uint8_t> packed((values.size() + 1) / 2);
  const auto nibble = [&](size_t index) { return static_cast<uint8_t>(values[index]) & 0xFU; };
  for (size_t i = 0; i < values.size() / 2; ++i) {
    packed[i] = static_cast<uint8_t>(nibble(2 * i) | (nibble((2 * i) + 1) << 4U));
  }
  if (values.size() % 2 != 0) {
    packed.back() = static_cast<uint8_t>(nibble(values.size() - 1));
  }
  return Bytes::of(std::move(packed));
}

}  // namespace tqlint
