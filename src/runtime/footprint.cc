#include "runtime/footprint.h"

#include <algorithm>

#include "model/value.h"
#include "ops/multiply_adds.h"
#include "ops/table.h"
#include "runtime/arena.h"
#include "runtime/shapes.h"

namespace tqlint {
namespace {

Footprint footprint_of(const Subgraph& graph, const std::vector<std::optional<Shape>>& shapes) {
  // A tensor past the limit for one is never allocated: the program stops there, and says so.
  const auto shape_of = [&](int tensor) {
    const Shape shape = shapes[tensor].value_or(Shape{0});
    const size_t most = max_tensor_bytes / std::max<size_t>(element_size(graph.tensors[tensor].type), 1);
    return checked_element_count(shape).value_or(most + 1) <= most ? shape : Shape{0};
  };
  const auto bytes_of = [&](int tensor) {
    return static_cast<double>(element_count(shape_of(tensor)) * element_size(graph.tensors[tensor].type));
  };
  Footprint footprint;
  std::vector<bool> is_constant(graph.tensors.size());
  for (int tensor = 0; tensor < std::ssize(graph.tensors); ++tensor) {
    is_constant[tensor] = graph.tensors[tensor].is_constant();
    footprint.arena += graph.tensors[tensor].is_variable ? bytes_of(tensor) : 0;
  }
  const auto is_fixed = [&](int tensor) { return tensor == absent || is_constant[tensor]; };
  std::vector<size_t> arena_bytes(graph.tensors.size());
  for (const Operator& op : graph.operators) {
    const OpDefinition& definition = definition_of(op);
    const bool folds =
        definition.dependence == Dependence::input_shapes ||
        (definition.dependence != Dependence::state && std::ranges::all_of(op.inputs, is_fixed));
    for (const int output : op.outputs) {
      is_constant[output] = folds;
      footprint.folded += folds ? bytes_of(output) : 0;
      arena_bytes[output] = folds ? 0 : static_cast<size_t>(bytes_of(output));
    }
    for (const WeightsInput& weighted : definition.quantization.refined_for(op).weights) {
      const int weights = op.input(weighted.weights);
      footprint.weights += weights != absent && is_constant[weights] ? bytes_of(weights) : 0;
    }
    footprint.multiply_adds += multiply_adds(op, shape_of);
  }
  footprint.arena += static_cast<double>(lay_out_arena(graph, arena_bytes).size);
  for (const int input : graph.inputs) {
    footprint.inputs += bytes_of(input);
  }
  for (const int output : graph.outputs) {
    footprint.outputs += bytes_of(output);
  }
  return footprint;
}

}  // namespace

std::vector<Footprint> footprints_of(const Model& model) {
  const InferredShapes inferred = infer_shapes(model);
  std::vector<Footprint> footprints;
  footprints.reserve(model.subgraphs.size());
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    footprints.push_back(footprint_of(model.subgraphs[subgraph], inferred.shapes.of_subgraph(subgraph)));
  }
  return footprints;
}

}  // namespace tqlint
