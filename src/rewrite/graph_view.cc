#include "rewrite/graph_view.h"

#include <algorithm>
#include <utility>

#include "model/extras.h"
#include "model/value.h"
#include "rewrite/constant_values.h"

namespace tqlint {
namespace {

bool is_dense_constant(const Tensor& tensor, TensorType type) {
  return tensor.is_constant() && tensor.type == type && sparsity_of(tensor) == nullptr;
}

}  // namespace

int GraphView::input(int op, size_t position) const {
  return op == absent ? absent : graph_.operators[op].input(position);
}

int GraphView::output(int op) const {
  return op == absent || graph_.operators[op].outputs.size() != 1 ? absent : graph_.operators[op].outputs[0];
}

int GraphView::if_one_of(int op, std::initializer_list<OpCode> codes) const {
  const bool fits = op != absent && (codes.size() == 0 || std::ranges::count(codes, this->op(op).code) > 0);
  return fits ? op : absent;
}

int GraphView::producer(int tensor, std::initializer_list<OpCode> codes) const {
  return tensor == absent ? absent : if_one_of(links_.producer[tensor], codes);
}

int GraphView::sole_reader(int tensor, std::initializer_list<OpCode> codes) const {
  // A variable outlives the run, and a chain of readers that passed through one could come back to it.
  if (readers(tensor).size() != 1 || is_output(tensor) || graph_.tensors[tensor].is_variable) {
    return absent;
  }
  return if_one_of(readers(tensor).front(), codes);
}

int GraphView::producer(int tensor, Category category) const {
  const int found = producer(tensor);
  return found != absent && is_a(op(found), category) ? found : absent;
}

int GraphView::sole_reader(int tensor, Category category) const {
  const int found = sole_reader(tensor);
  return found != absent && is_a(op(found), category) ? found : absent;
}

std::span<const int> GraphView::readers(int tensor) const {
  return tensor == absent ? std::span<const int>() : links_.consumers[tensor];
}

bool GraphView::is_output(int tensor) const {
  return std::ranges::count(graph_.outputs, tensor) > 0;
}

std::span<const float> GraphView::floats(int tensor) const {
  return constant_floats(graph_, tensor);
}

std::optional<float> GraphView::uniform(int tensor) const {
  const std::span<const float> values = floats(tensor);
  if (values.empty() || !std::ranges::all_of(values, [&](float value) { return value == values.front(); })) {
    return std::nullopt;
  }
  return values.front();
}

std::optional<std::vector<int>> GraphView::ints(int tensor) const {
  if (tensor == absent || !(is_dense_constant(graph_.tensors[tensor], TensorType::INT32) ||
                            is_dense_constant(graph_.tensors[tensor], TensorType::INT64))) {
    return std::nullopt;
  }
  const std::vector<int64_t> values = integers_of(constant_value(graph_.tensors[tensor]));
  if (!std::ranges::all_of(values, [](int64_t value) { return std::in_range<int>(value); })) {
    return std::nullopt;
  }
  return std::vector<int>(values.begin(), values.end());
}

}  // namespace tqlint
