#include "model/quantized.h"

#include <algorithm>

namespace tqlint {

bool has_quantized_operand(const Subgraph& graph, const Operator& op) {
  const auto is_quantized = [&](int index) {
    return index != absent && graph.tensors[index].is_quantized() &&
           graph.tensors[index].type != TensorType::FLOAT16;
  };
  return std::ranges::any_of(op.inputs, is_quantized) || std::ranges::any_of(op.outputs, is_quantized);
}

Place first_quantized_operator(const Model& model) {
  for (const Place place : operator_places(model)) {
    if (has_quantized_operand(model.subgraphs[place.subgraph], model.op(place))) {
      return place;
    }
  }
  return {};
}

}  // namespace tqlint
