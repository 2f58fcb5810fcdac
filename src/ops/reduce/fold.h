#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>

#include "ops/kernel.h"
#include "ops/support/operands.h"

namespace tqlint {

/// All of `row` joined by one of the operations of ops/math/operations.h, as a `Total`.
template <class Total, class Operation, class T>
Total fold(std::span<T> row, Operation operation) {
  Total total = Operation::template identity<Total>;
  size_t i = 0;
  // The compiler may not reorder floats. A fixed number of lanes vectorizes, with one result on every
  // machine.
  if constexpr (std::is_floating_point_v<Total>) {
    std::array<Total, 8> lanes{};
    if (row.size() >= 2 * lanes.size()) {
      lanes.fill(total);
      for (; i + lanes.size() <= row.size(); i += lanes.size()) {
        for (size_t lane = 0; lane < lanes.size(); ++lane) {
          lanes[lane] = operation(lanes[lane], row[i + lane]);
        }
      }
      for (const Total lane : lanes) {
        total = operation(total, lane);
      }
    }
  }
  for (; i < row.size(); ++i) {
    total = operation(total, static_cast<Total>(row[i]));
  }
  return total;
}

/// The shape rule of an operator that works along the last axis and keeps the shape.
inline std::vector<Shape> same_shape_by_rows(const Node& node) {
  require(node.input(0).rank() > 0, "the input is a scalar, but must have a dimension");
  return same_shape(node);
}

/// Calls `visit` with each row along the last axis of the first input, and with the output's.
template <class In, class Out = In, class Visit>
void for_each_last_axis(const Call& call, Visit visit) {
  const auto in = call.in<In>(0);
  const auto out = call.out<Out>();
  const auto length = static_cast<size_t>(call.inputs[0]->shape.back());
  for (size_t start = 0; start < in.size(); start += length) {
    visit(in.subspan(start, length), out.subspan(start, length));
  }
}

/// A tensor seen as [outer, length, inner], where `length` is that of one axis.
struct AroundAxis {
  size_t outer;
  size_t length;
  size_t inner;

  AroundAxis(std::span<const int> shape, int axis)
      : outer(element_count(shape) == 0 ? 0 : element_count(shape.first(axis))),
        length(shape[axis]),
        inner(element_count(shape.subspan(axis + 1))) {}
};

/// The axis of the first input that the second names.
inline int axis_operand(const Node& node) {
  return resolve_axis(single_int(node.input(1), "axis"), node.input(0).rank());
}

}  // namespace tqlint
