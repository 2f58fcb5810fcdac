// Operators that cut their input into several outputs along one axis.

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "model/options.h"
#include "ops/definition.h"
#include "ops/movement/checks.h"
#include "ops/movement/copy_plan.h"
#include "ops/support/operands.h"

namespace tqlint::split_ops {
namespace {

struct Cuts {
  size_t input;
  int axis;
  std::vector<int> sizes;  // One for each output.
};

void require_output_count(const Node& node, int stated) {
  require(stated == std::ssize(node.outputs), "it has {} outputs, but its options say {}",
          node.outputs.size(), stated);
  require(stated > 0, "it has no outputs");
}

Cuts split_cuts(const Node& node) {
  const int parts = options_of<schema::SplitOptionsT>(node.op).num_splits;
  require_output_count(node, parts);
  const int axis = resolve_axis(single_int(node.input(0), "axis"), node.input(1).rank());
  const int size = node.input(1).shape[axis];
  require<SizeMismatch>(size % parts == 0, "axis {}, of size {}, cannot be split into {} equal parts", axis,
                        size, parts);
  return {1, axis, std::vector<int>(parts, size / parts)};
}

Cuts split_v_cuts(const Node& node) {
  const int parts = options_of<schema::SplitVOptionsT>(node.op).num_splits;
  require_output_count(node, parts);
  const int axis = resolve_axis(single_int(node.input(2), "axis"), node.input(0).rank());
  const int size = node.input(0).shape[axis];
  const std::vector<int> stated = ints_shaped(node.input(1), {parts}, "list of sizes");
  const auto open = std::ranges::count(stated, -1);
  if (open > 1 || std::ranges::min(stated) < -1) {
    fail<InvalidOperator>("the sizes are {}, but only one may be -1 and none less", to_string(stated));
  }
  const int64_t rest = size - std::accumulate(stated.begin(), stated.end(), int64_t{open});
  if (rest < 0 || (rest > 0 && open == 0)) {
    fail<SizeMismatch>("axis {}, of size {}, cannot be split into sizes {}", axis, size, to_string(stated));
  }
  Cuts cuts{0, axis, stated};
  std::ranges::replace(cuts.sizes, -1, static_cast<int>(rest));
  return cuts;
}

Cuts unpack_cuts(const Node& node) {
  const auto& options = options_of<schema::UnpackOptionsT>(node.op);
  require_output_count(node, options.num);
  const int axis = resolve_axis(options.axis, node.input(0).rank());
  const int size = node.input(0).shape[axis];
  require<SizeMismatch>(size == options.num, "axis {}, of size {}, cannot be unpacked into {} outputs", axis,
                        size, options.num);
  return {0, axis, std::vector<int>(size, 1)};
}

template <Cuts (*CutsOf)(const Node&)>
std::vector<Shape> part_shapes(const Node& node) {
  const Cuts cuts = CutsOf(node);
  std::vector<Shape> shapes;
  for (const int size : cuts.sizes) {
    shapes.push_back(node.input(cuts.input).shape);
    shapes.back()[cuts.axis] = size;
  }
  return shapes;
}

template <Cuts (*CutsOf)(const Node&)>
Kernel prepare_parts(const Node& node) {
  const Cuts cuts = CutsOf(node);
  const StridedView whole = view_of(node.input(cuts.input).shape);
  CopyPlan plan;
  int start = 0;
  for (size_t i = 0; i < cuts.sizes.size(); ++i) {
    const StridedView part = whole.sliced(cuts.axis, start, cuts.sizes[i]);
    plan.copy(node, cuts.input, part, part.packed(), i);
    start += cuts.sizes[i];
  }
  return plan;
}

std::vector<Shape> unpack_shapes(const Node& node) {
  const Cuts cuts = unpack_cuts(node);
  Shape shape = node.input(0).shape;
  shape.erase(shape.begin() + cuts.axis);
  return std::vector(cuts.sizes.size(), shape);
}

Kernel prepare_unpack(const Node& node) {
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    require_same_scale(node.input(0), node.output(i));
  }
  return prepare_parts<unpack_cuts>(node);
}

int split_version(const Subgraph& graph, const Operator& op) {
  return input_type(graph, op, 1) == TensorType::INT32 ? 3 : version_by_type<2, 4, 1>(graph, op);
}

int unpack_version(const Subgraph& graph, const Operator& op) {
  return input_type(graph, op) == TensorType::BOOL ? 3 : version_by_type<2, 4>(graph, op);
}

}  // namespace

std::vector<OpDefinition> definitions() {
  const QuantizationTraits same_scale{.form = IntegerForm::same_scale, .int16 = true};
  return {
      {.code = OpCode::SPLIT,
       .category = Category::slice,
       .shapes = part_shapes<split_cuts>,
       .shape_inputs = {0},
       .prepare = prepare_parts<split_cuts>,
       .quantization = same_scale,
       .version = split_version},
      {.code = OpCode::SPLIT_V,
       .category = Category::slice,
       .shapes = part_shapes<split_v_cuts>,
       .shape_inputs = {1, 2},
       .prepare = prepare_parts<split_v_cuts>,
       .quantization = same_scale,
       .version = version_by_type<2, 1>},
      {.code = OpCode::UNPACK,
       .category = Category::slice,
       .shapes = unpack_shapes,
       .prepare = prepare_unpack,
       .quantization = same_scale,
       .version = unpack_version},
  };
}

}  // namespace tqlint::split_ops
