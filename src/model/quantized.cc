#include "model/quantized.h"

#include <algorithm>

#include "model/extras.h"
#include "model/fake_quantization.h"

namespace tqlint {

bool is_real_valued(const Tensor& tensor) {
  const TensorType type = tensor.type;
  const bool is_narrow = type == TensorType::INT8 || type == TensorType::UINT8 || type == TensorType::INT16;
  const std::vector<float>& scales = tensor.quantization.scales;
  return type == TensorType::FLOAT32 || (is_narrow && scales.size() == 1 && scales.front() > 0);
}

bool has_quantized_operand(const Subgraph& graph, const Operator& op) {
  const auto is_quantized = [&](int index) {
    if (index == absent) {
      return false;
    }
    const Tensor& tensor = graph.tensors[index];
    return (tensor.is_quantized() && tensor.type != TensorType::FLOAT16) ||
           tensor_scales_of(tensor) != nullptr;
  };
  return std::ranges::any_of(op.inputs, is_quantized) || std::ranges::any_of(op.outputs, is_quantized);
}

bool has_quantized_activations(const Model& model) {
  return std::ranges::any_of(tensor_places(model), [&](Place place) {
    return model.tensor(place).is_quantized() && !model.tensor(place).is_constant();
  });
}

Place first_quantized_operator(const Model& model) {
  if (is_quantization_aware(model)) {
    return {};
  }
  for (const Place place : operator_places(model)) {
    if (has_quantized_operand(model.subgraphs[place.subgraph], model.op(place))) {
      return place;
    }
  }
  return {};
}

}  // namespace tqlint
