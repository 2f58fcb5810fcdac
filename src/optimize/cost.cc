#include "optimize/cost.h"

#include "ops/multiply_adds.h"
#include "runtime/shapes.h"

namespace tqlint {
namespace {

double size_of(const Shape& shape) {
  return static_cast<double>(checked_element_count(shape).value_or(0));
}

Cost cost_of(const Model& model, const InferredShapes& inferred, Place place) {
  const Operator& op = model.op(place);
  const auto shape_of = [&](int tensor) {
    return inferred.shapes[{place.subgraph, tensor}].value_or(model.tensor({place.subgraph, tensor}).shape);
  };
  Cost cost{.arithmetic = multiply_adds(op, shape_of)};
  for (const int input : op.inputs) {
    if (input != absent && model.tensor({place.subgraph, input}).is_constant() &&
        model.tensor({place.subgraph, input}).type == TensorType::FLOAT32) {
      cost.weights += size_of(shape_of(input));
    }
  }
  return cost;
}

void add(Cost part, Cost& total) {
  total.arithmetic += part.arithmetic;
  total.weights += part.weights;
}

}  // namespace

Costs::Costs(const Model& model) {
  const InferredShapes inferred = infer_shapes(model);
  for (const Place place : operator_places(model)) {
    costs_[place] = cost_of(model, inferred, place);
    add(costs_[place], total_);
  }
}

Cost Costs::of(std::span<const Place> operators) const {
  Cost sum;
  for (const Place place : operators) {
    add(costs_.at(place), sum);
  }
  return sum;
}

}  // namespace tqlint
