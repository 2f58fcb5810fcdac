#include "ops/node.h"

#include <cmath>
#include <utility>

namespace tqlint {

std::vector<int> Operand::ints() const {
  require<Unsupported>(known(), "'{}' is computed as the model runs, where a constant is needed",
                       tensor->name);
  const bool is_integer = type == TensorType::INT32 || type == TensorType::INT64 ||
                          type == TensorType::INT16 || type == TensorType::INT8 || type == TensorType::UINT8;
  if (!is_integer) {
    fail<InvalidOperator>("'{}' is {}, but must hold integers", tensor->name, name_of(type));
  }
  std::vector<int> result;
  for (const int64_t value : integers_of({type, shape, const_cast<std::byte*>(data)})) {
    require(std::in_range<int>(value), "'{}' holds {}, which is out of range", tensor->name, value);
    result.push_back(static_cast<int>(value));
  }
  return result;
}

Affine affine_of(const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  require(quantization.scales.size() == 1 && quantization.zero_points.size() == 1,
          "'{}' needs one scale, but has {}", tensor.name, quantization.scales.size());
  const float scale = quantization.scales.front();
  const int64_t zero_point = quantization.zero_points.front();
  require(scale > 0 && std::isfinite(scale), "'{}' has a scale of {}", tensor.name, scale);
  require(zero_point >= -32768 && zero_point <= 32767, "'{}' has a zero point of {}", tensor.name,
          zero_point);
  return {scale, static_cast<int32_t>(zero_point)};
}

const Operand& Node::input(size_t position) const {
  require(has_input(position), "input {} is missing", position);
  return inputs[position];
}

const Operand& Node::output(size_t position) const {
  require(position < outputs.size() && outputs[position].present(), "output {} is missing", position);
  return outputs[position];
}

}  // namespace tqlint
