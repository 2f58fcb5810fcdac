// Operators that repeat their input.

#include <algorithm>
#include <cstdint>

#include "ops/definition.h"
#include "ops/movement/checks.h"
#include "ops/movement/copy_plan.h"
#include "ops/support/operands.h"
#include "target/recent_release.h"

namespace tqlint::tile_ops {
namespace {

std::vector<int> repeats_of(const Node& node) {
  const Operand& repeats = node.input(1);
  require(repeats.count() == node.input(0).shape.size(),
          "the input has {} dimensions, but there are {} multiples", node.input(0).rank(), repeats.count());
  return repeats.ints();
}

std::vector<Shape> tile_shapes(const Node& node) {
  const std::vector<int> repeats = repeats_of(node);
  Shape shape = node.input(0).shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    require<SizeMismatch>(repeats[axis] >= 0, "axis {} is repeated {} times", axis, repeats[axis]);
    shape[axis] = as_dimension(int64_t{shape[axis]} * repeats[axis]);
  }
  return {shape};
}

Kernel prepare_tile(const Node& node) {
  const std::vector<int> repeats = repeats_of(node);
  StridedView view = view_of(node.input(0).shape);
  for (size_t axis = repeats.size(); axis-- > 0;) {
    view = view.repeated(axis, repeats[axis]);
  }
  return copy_of_view(node, view);
}

std::vector<Shape> broadcast_to_shapes(const Node& node) {
  const Shape& input = node.input(0).shape;
  const Shape shape = shape_from(node.input(1));
  const auto stretches = [](int from, int to) { return from == 1 || from == to; };
  if (input.size() > shape.size() || !std::equal(input.rbegin(), input.rend(), shape.rbegin(), stretches)) {
    fail<SizeMismatch>("shape {} does not broadcast to {}", to_string(input), to_string(shape));
  }
  return {shape};
}

Kernel prepare_broadcast_to(const Node& node) {
  const Shape& output = node.output().shape;
  Shape input = node.input(0).shape;
  input.insert(input.begin(), output.size() - input.size(), 1);
  StridedView view = view_of(input);
  for (size_t axis = 0; axis < output.size(); ++axis) {
    if (input[axis] != output[axis]) {
      view = view.sliced(axis, 0, output[axis], 0);
    }
  }
  return copy_of_view(node, view);
}

/// Version 1 was withdrawn, and no runtime loads it.
int broadcast_to_version(const Subgraph& graph, const Operator& op) {
  return std::max(version_by_type<3>(graph, op), 2);
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {
      {.code = OpCode::TILE,
       .shapes = tile_shapes,
       .shape_inputs = {1},
       .prepare = prepare_tile,
       .quantization = {.form = IntegerForm::same_scale, .int16 = true, .int16_since = recent_release},
       .version = version_by_type<3, 1>},
      {.code = OpCode::BROADCAST_TO,
       .shapes = broadcast_to_shapes,
       .shape_inputs = {1},
       .prepare = prepare_broadcast_to,
       .quantization = {.form = IntegerForm::same_scale, .int16 = true},
       .version = broadcast_to_version},
  };
}

}  // namespace tqlint::tile_ops
