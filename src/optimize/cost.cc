#include "optimize/cost.h"

#include <algorithm>

#include "ops/multiply_adds.h"
#include "runtime/shapes.h"

namespace tqlint {
namespace {

/// What one trial may cost for each sample that it was allowed, in multiply-adds.
constexpr double arithmetic_per_sample = 4e8;
constexpr size_t fewest_trial_samples = 8;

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

std::vector<Samples> trial_samples(const Model& model, std::span<const Samples> samples, size_t most) {
  const double share = std::min(1.0, arithmetic_per_sample / std::max(Costs(model).total().arithmetic, 1.0));
  const size_t count = std::max(static_cast<size_t>(share * static_cast<double>(most)), fewest_trial_samples);
  std::vector<Samples> few;
  for (const Samples& part : samples) {
    few.push_back(fewer(part, count));
  }
  return few;
}

}  // namespace tqlint
