#include "ops/support/broadcast.h"

#include <algorithm>

namespace tqlint {
namespace {

/// A dimension counted from the innermost, where those that a shape lacks are 1.
int from_end(const Shape& shape, size_t depth) {
  return depth < shape.size() ? shape[shape.size() - 1 - depth] : 1;
}

}  // namespace

Shape broadcast_shape(const Shape& first, const Shape& second) {
  Shape result(std::max(first.size(), second.size()));
  for (size_t depth = 0; depth < result.size(); ++depth) {
    const int a = from_end(first, depth);
    const int b = from_end(second, depth);
    if (a != b && a != 1 && b != 1) {
      fail<SizeMismatch>("shapes {} and {} do not broadcast", to_string(first), to_string(second));
    }
    result[result.size() - 1 - depth] = a == 1 ? b : a;
  }
  return result;
}

std::vector<Shape> broadcast_inputs(const Node& node) {
  Shape result = node.input(0).shape;
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    result = broadcast_shape(result, node.input(i).shape);
  }
  return {result};
}

BroadcastRows::BroadcastRows(const Shape& output, std::span<const Shape> operands) {
  std::vector<Axis> axes;
  Offsets passed;
  passed.fill(1);
  for (size_t depth = 0; depth < output.size(); ++depth) {
    Axis axis{.size = static_cast<size_t>(from_end(output, depth))};
    if (axis.size == 1) {
      continue;
    }
    bool continues_last = !axes.empty();
    for (size_t i = 0; i < operands.size(); ++i) {
      const auto size = static_cast<size_t>(from_end(operands[i], depth));
      axis.strides[i] = size == 1 ? 0 : passed[i];
      passed[i] *= size;
      continues_last = continues_last && axis.strides[i] == axes.back().strides[i] * axes.back().size;
    }
    if (continues_last) {
      axes.back().size *= axis.size;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) {
    return;
  }
  length_ = axes.front().size;
  steps_ = axes.front().strides;
  outer_axes_.assign(axes.begin() + 1, axes.end());
  count_ = length_ == 0 ? 0 : element_count(output) / length_;
}

}  // namespace tqlint
