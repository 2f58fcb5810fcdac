// Operators that give the same bytes another shape.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "model/options.h"
#include "ops/definition.h"
#include "ops/movement/checks.h"
#include "ops/support/operands.h"

namespace tqlint::reshape_ops {
namespace {

Shape requested_shape(const Node& node) {
  if (node.has_input(1) && node.input(1).rank() == 1 && node.input(1).type == TensorType::INT32) {
    return node.input(1).ints();
  }
  const Shape& stored = options_of<schema::ReshapeOptionsT>(node.op).new_shape;
  return stored == Shape{0} ? Shape{} : stored;  // Early converters spelled a scalar as [0].
}

/// What -1 stands for in `requested`. Zeros on both sides cancel, so that [0,4] to [0,-1] gives 4.
int inferred_dimension(Shape input, Shape requested) {
  std::erase(requested, -1);
  if (std::erase(requested, 0) > 0) {
    std::erase(input, 0);
  }
  const size_t available = checked_element_count(input).value_or(0);
  const std::optional<size_t> taken = checked_element_count(requested);
  return taken ? as_dimension(static_cast<int64_t>(available / *taken)) : 0;
}

std::vector<Shape> reshape_shapes(const Node& node) {
  const Operand& input = node.input(0);
  const Shape requested = requested_shape(node);
  if (std::ranges::count(requested, -1) > 1) {
    fail<InvalidOperator>("the new shape {} leaves more than one dimension to be inferred",
                          to_string(requested));
  }
  if (std::ranges::any_of(requested, [](int size) { return size < -1; })) {
    fail<InvalidOperator>("the new shape {} has a negative dimension", to_string(requested));
  }
  Shape shape = requested;
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = inferred_dimension(input.shape, requested);
  }
  if (checked_element_count(shape) != input.count()) {
    fail<SizeMismatch>("the {} elements of shape {} do not fit shape {}", input.count(),
                       to_string(input.shape), to_string(requested));
  }
  return {shape};
}

std::vector<Shape> expand_dims_shapes(const Node& node) {
  Shape shape = node.input(0).shape;
  const int axis = resolve_axis(single_int(node.input(1), "axis"), node.input(0).rank() + 1);
  shape.insert(shape.begin() + axis, 1);
  return {shape};
}

std::vector<Shape> squeeze_shapes(const Node& node) {
  const Operand& input = node.input(0);
  const std::vector<int>& axes = options_of<schema::SqueezeOptionsT>(node.op).squeeze_dims;
  Shape shape = input.shape;
  if (axes.empty()) {
    std::erase(shape, 1);
    return {shape};
  }
  for (const int stated : axes) {
    const int axis = resolve_axis(stated, input.rank());
    require<SizeMismatch>(input.shape[axis] == 1, "axis {} has size {}, so it cannot be squeezed", axis,
                          input.shape[axis]);
    shape[axis] = absent;
  }
  std::erase(shape, absent);
  return {shape};
}

std::vector<Shape> bitcast_shapes(const Node& node) {
  const auto from = static_cast<int>(element_size(node.input(0).type));
  const auto to = static_cast<int>(output_element_size(node));
  require_types(node, from != 0);
  Shape shape = node.input(0).shape;
  if (from > to) {
    shape.push_back(from / to);
  } else if (from < to) {
    require<SizeMismatch>(!shape.empty() && shape.back() == to / from,
                          "the input has shape {}, but its last dimension must be {} to make one {}",
                          to_string(shape), to / from, name_of(node.output().type));
    shape.pop_back();
  }
  return {shape};
}

void copy_bytes(const Call& call) {
  const std::span<const std::byte> bytes = call.inputs[0]->bytes();
  if (bytes.data() != call.outputs[0]->data) {
    std::copy(bytes.begin(), bytes.end(), call.outputs[0]->data);
  }
}

Kernel prepare_reshape(const Node& node) {
  moved_element_size(node);
  return copy_bytes;
}

Kernel prepare_expand_dims(const Node& node) {
  require_same_scale(node.input(0), node.output());
  return prepare_reshape(node);
}

Kernel prepare_bitcast(const Node& /*node*/) {
  return copy_bytes;
}

}  // namespace

std::vector<OpDefinition> definitions() {
  const QuantizationTraits same_scale{.form = IntegerForm::same_scale, .int16 = true};
  return {
      {.code = OpCode::RESHAPE,
       .category = Category::reshape,
       .shapes = reshape_shapes,
       .shape_inputs = {1},
       .prepare = prepare_reshape,
       .quantization = same_scale},
      {.code = OpCode::EXPAND_DIMS,
       .category = Category::reshape,
       .shapes = expand_dims_shapes,
       .shape_inputs = {1},
       .prepare = prepare_expand_dims,
       .quantization = same_scale},
      {.code = OpCode::SQUEEZE,
       .category = Category::reshape,
       .shapes = squeeze_shapes,
       .prepare = prepare_reshape,
       .quantization = same_scale},
      {.code = OpCode::BITCAST, .shapes = bitcast_shapes, .prepare = prepare_bitcast},
  };
}

}  // namespace tqlint::reshape_ops
