// Operators that turn an axis, or the start of one, around.

#include <algorithm>
#include <cstdint>
#include <span>

#include "model/options.h"
#include "ops/definition.h"
#include "ops/movement/checks.h"
#include "ops/movement/copy_plan.h"
#include "ops/movement/indices.h"
#include "ops/support/obstacles.h"
#include "ops/support/operands.h"

namespace tqlint::reverse_ops {
namespace {

std::vector<Shape> reverse_shapes(const Node& node) {
  require_rank(node.input(1), 1, "list of axes");
  return same_shape(node);
}

Kernel prepare_reverse(const Node& node) {
  const Operand& input = node.input(0);
  std::vector<int> axes = node.input(1).ints();
  for (int& axis : axes) {
    axis = resolve_axis(axis, input.rank());
  }
  std::ranges::sort(axes);
  const auto are_apart = [](int axis, int next) { return next != axis + 1; };
  if (std::ranges::adjacent_find(axes, are_apart) != axes.end()) {
    fail<InvalidOperator>("the axes are {}, but LiteRT reverses several only if they are neighbours",
                          to_string(axes));
  }
  StridedView view = view_of(input.shape);
  for (const int axis : axes) {
    view = view.sliced(axis, input.shape[axis] - 1, input.shape[axis], -1);
  }
  return copy_of_view(node, view);
}

int reverse_version(const Subgraph& graph, const Operator& op) {
  return input_type(graph, op) == TensorType::BOOL ? 2 : version_by_type<3, 1>(graph, op);
}

std::vector<Shape> reverse_sequence_shapes(const Node& node) {
  const auto& options = options_of<schema::ReverseSequenceOptionsT>(node.op);
  const Operand& input = node.input(0);
  const auto [outer, inner] = std::minmax(options.seq_dim, options.batch_dim);
  require(0 <= outer && outer < inner && inner < input.rank(),
          "the sequence axis, {}, and the batch axis, {}, must be two of the input's {}", options.seq_dim,
          options.batch_dim, input.rank());
  require_shape(node.input(1), {input.shape[options.batch_dim]}, "list of lengths");
  return {input.shape};
}

Kernel prepare_reverse_sequence(const Node& node) {
  require_index_type(node.input(1), "lengths");
  const auto& options = options_of<schema::ReverseSequenceOptionsT>(node.op);
  const StridedView whole = view_of(node.input(0).shape);
  const StridedView::Axis time = whole.axes[options.seq_dim];
  const StridedView::Axis batch = whole.axes[options.batch_dim];
  const auto size = static_cast<int64_t>(moved_element_size(node));
  if (whole.empty()) {
    return [](const Call& /*call*/) {};
  }
  const StridedView step = whole.sliced(options.seq_dim, 0, 1).sliced(options.batch_dim, 0, 1);
  return [=, copy_step = StridedCopy(step, step, size)](const Call& call) {
    const std::span<const int64_t> lengths = read_indices(call, 1);
    for (int64_t sequence = 0; sequence < batch.size; ++sequence) {
      const int64_t length = lengths[sequence];
      require<KernelFailure>(length <= time.size, "a length is {}, but there are only {} steps", length,
                             time.size);
      const auto offset_of = [&](int64_t t) { return (sequence * batch.stride + t * time.stride) * size; };
      for (int64_t t = 0; t < time.size; ++t) {
        copy_step(call.inputs[0]->data + offset_of(t < length ? length - 1 - t : t),
                  call.outputs[0]->data + offset_of(t));
      }
    }
  };
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {
      {.code = OpCode::REVERSE_V2,
       .shapes = reverse_shapes,
       .shape_inputs = {1},
       .prepare = prepare_reverse,
       .quantization = {.form = IntegerForm::same_scale, .int16 = true},
       .version = reverse_version},
      {.code = OpCode::REVERSE_SEQUENCE,
       .shapes = reverse_sequence_shapes,
       .prepare = prepare_reverse_sequence,
       .quantization = {.form = IntegerForm::same_scale,
                        .int16 = true,
                        .obstacle = unless_int16,
                        .remark = "The converter quantizes it, but LiteRT's kernel refuses int8."}},
  };
}

}  // namespace tqlint::reverse_ops
