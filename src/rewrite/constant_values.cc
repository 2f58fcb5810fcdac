#include "rewrite/constant_values.h"

#include <algorithm>
#include <cmath>

#include "model/extras.h"

namespace tqlint {

std::span<const float> constant_floats(const Subgraph& graph, int tensor) {
  if (tensor == absent) {
    return {};
  }
  const Tensor& stored = graph.tensors[tensor];
  if (!stored.is_constant() || stored.type != TensorType::FLOAT32 || sparsity_of(stored) != nullptr) {
    return {};
  }
  const std::span<const float> all = stored.data.as<float>();
  return all.first(std::min(all.size(), checked_element_count(stored.shape).value_or(0)));
}

std::optional<float> extreme_constant(const Subgraph& graph, int tensor) {
  const std::span<const float> values = constant_floats(graph, tensor);
  if (values.empty()) {
    return std::nullopt;
  }
  return std::ranges::max(values, {}, [](float value) { return std::isnan(value) ? 0 : std::abs(value); });
}

}  // namespace tqlint
