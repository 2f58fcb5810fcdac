// Operators that reorder axes, or parts of axes.

#include <algorithm>
#include <cstdint>

#include "model/options.h"
#include "ops/definition.h"
#include "ops/movement/checks.h"
#include "ops/movement/copy_plan.h"
#include "ops/support/operands.h"

namespace tqlint::transpose_ops {
namespace {

std::vector<int> permutation_of(const Node& node) {
  const int rank = node.input(0).rank();
  std::vector<int> order = ints_shaped(node.input(1), {rank}, "permutation");
  std::vector<bool> seen(rank);
  for (int& axis : order) {
    axis = resolve_axis(axis, rank);
    require(!seen[axis], "the permutation names axis {} twice", axis);
    seen[axis] = true;
  }
  return order;
}

std::vector<Shape> transpose_shapes(const Node& node) {
  Shape shape;
  for (const int axis : permutation_of(node)) {
    shape.push_back(node.input(0).shape[axis]);
  }
  return {shape};
}

Kernel prepare_transpose(const Node& node) {
  return copy_of_view(node, view_of(node.input(0).shape).permuted(permutation_of(node)));
}

int transpose_version(const Subgraph& graph, const Operator& op) {
  const int rank = input_rank(graph, op);
  if (rank > 5) {
    return rank == 6 ? 6 : 8;
  }
  const int by_type = input_type(graph, op) == TensorType::BOOL ? 3 : version_by_type<2, 5>(graph, op);
  return std::max(by_type, rank == 5 ? 4 : 1);
}

template <class BlockOptions>
int block_size(const Node& node) {
  require_rank(node.input(0), 4, "input");
  const int block = options_of<BlockOptions>(node.op).block_size;
  require(block >= 1, "the block size is {}", block);
  return block;
}

std::vector<Shape> depth_to_space_shapes(const Node& node) {
  const int64_t block = block_size<schema::DepthToSpaceOptionsT>(node);
  const Shape& input = node.input(0).shape;
  require<SizeMismatch>(input[3] % (block * block) == 0, "{} channels cannot fill blocks of {}x{}", input[3],
                        block, block);
  return {Shape{input[0], as_dimension(input[1] * block), as_dimension(input[2] * block),
                as_dimension(input[3] / (block * block))}};
}

Kernel prepare_depth_to_space(const Node& node) {
  const int block = block_size<schema::DepthToSpaceOptionsT>(node);
  const Shape& input = node.input(0).shape;
  const Shape blocks = {input[0], input[1], input[2], block, block, node.output().shape[3]};
  return copy_of_view(node, view_of(blocks).permuted({0, 1, 3, 2, 4, 5}));
}

std::vector<Shape> space_to_depth_shapes(const Node& node) {
  const int block = block_size<schema::SpaceToDepthOptionsT>(node);
  const Shape& input = node.input(0).shape;
  require<SizeMismatch>(input[1] % block == 0 && input[2] % block == 0,
                        "an image of {}x{} cannot be cut into blocks of {}x{}", input[1], input[2], block,
                        block);
  const int64_t row_depth = as_dimension(int64_t{input[3]} * block);
  return {Shape{input[0], input[1] / block, input[2] / block, as_dimension(row_depth * block)}};
}

Kernel prepare_space_to_depth(const Node& node) {
  const int block = block_size<schema::SpaceToDepthOptionsT>(node);
  const Shape& output = node.output().shape;
  const Shape blocks = {output[0], output[1], block, output[2], block, node.input(0).shape[3]};
  return copy_of_view(node, view_of(blocks).permuted({0, 1, 3, 2, 4, 5}));
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {
      {.code = OpCode::TRANSPOSE,
       .category = Category::transpose,
       .shapes = transpose_shapes,
       .shape_inputs = {1},
       .prepare = prepare_transpose,
       .quantization = {.form = IntegerForm::same_scale, .int16 = true},
       .version = transpose_version},
      {.code = OpCode::DEPTH_TO_SPACE,
       .shapes = depth_to_space_shapes,
       .prepare = prepare_depth_to_space,
       .quantization = {.form = IntegerForm::same_scale},
       .version = version_by_type<2, 1>},
      {.code = OpCode::SPACE_TO_DEPTH,
       .shapes = space_to_depth_shapes,
       .prepare = prepare_space_to_depth,
       .quantization = {.form = IntegerForm::same_scale},
       .version = version_by_type<2, 1>},
  };
}

}  // namespace tqlint::transpose_ops
