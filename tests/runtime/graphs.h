#pragma once

#include <utility>
#include <vector>

#include "model/edit.h"

namespace tqlint {

/// Builds a model of one subgraph. Each method returns the tensor that it adds.
struct TestGraph {
  Model model{.subgraphs = std::vector<Subgraph>(1)};

  Subgraph& graph() { return model.subgraphs.front(); }

  int input(Shape shape, Shape signature = {}, TensorType type = TensorType::FLOAT32) {
    const Tensor tensor{
        .name = "input", .type = type, .shape = std::move(shape), .shape_signature = std::move(signature)};
    return graph().inputs.emplace_back(add_tensor(graph(), tensor));
  }

  int ints(std::vector<int32_t> values) {
    const Shape shape{static_cast<int>(values.size())};
    return add_tensor(graph(),
                      {.type = TensorType::INT32, .shape = shape, .data = Bytes::of(std::move(values))});
  }

  /// Its output becomes the model's only one.
  int op(OpCode code, std::vector<int> inputs, TensorType type = TensorType::FLOAT32) {
    const int output = add_tensor(graph(), {.type = type});
    graph().operators.push_back({.code = code, .inputs = std::move(inputs), .outputs = {output}});
    graph().outputs = {output};
    return output;
  }
};

}  // namespace tqlint
