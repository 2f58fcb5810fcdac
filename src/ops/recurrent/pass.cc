#include "ops/recurrent/pass.h"

#include <cstdint>
#include <utility>

#include "ops/support/operands.h"

namespace tqlint {

Walk::Walk(const Node& node, const RecurrentPass& pass, size_t width)
    : pass_(pass),
      batch_(batch_of(node, pass)),
      steps_(node.input(pass.data).rank() == 2 ? 1 : node.input(pass.data).shape[pass.time_major ? 0 : 1]),
      stride_(node.output(pass.output).shape.back()),
      offset_(pass.backward ? stride_ - width : 0) {
  require<Unsupported>(width > 0, "it has no units");
}

int batch_of(const Node& node, const RecurrentPass& pass) {
  const Operand& data = node.input(pass.data);
  return data.shape[data.rank() == 3 && pass.time_major ? 1 : 0];
}

Shape with_width(const Node& node, int width) {
  Shape shape = node.input(0).shape;
  shape.back() = width;
  return shape;
}

void require_shape(const Node& node, int position, const Shape& shape, std::string_view role) {
  require(node.has_input(position), "input {} ({}) is missing", position, role);
  if (node.input(position).shape != shape) {
    fail<SizeMismatch>("input {} ({}) has shape {}, but must have {}", position, role,
                       to_string(node.input(position).shape), to_string(shape));
  }
}

void require_state(const Node& node, int position, int batch, int width, std::string_view role) {
  const Operand& state = node.input(position);
  require(state.tensor->is_variable, "the {}, '{}', must be a variable tensor", role, state.tensor->name);
  if (std::cmp_not_equal(state.count(), int64_t{batch} * width)) {
    fail<SizeMismatch>("the {} has shape {}, but a batch of {} needs [{},{}]", role, to_string(state.shape),
                       batch, batch, width);
  }
}

void require_types(const Node& node, std::span<const int> positions, TensorType type) {
  for (const int position : positions) {
    if (node.has_input(position) && node.input(position).type != type) {
      fail<Unsupported>("'{}' is {}, where the other operands call for {}", node.input(position).tensor->name,
                        name_of(node.input(position).type), name_of(type));
    }
  }
}

std::optional<std::string> operand_obstacle(const Subgraph& graph, const Operator& op,
                                            std::span<const int> positions) {
  if (op.outputs.size() != 1 || output_type(graph, op) != TensorType::FLOAT32) {
    return "it does not have one float32 output";
  }
  for (const int position : positions) {
    if (op.input(position) == absent) {
      continue;
    }
    const Tensor& tensor = graph.tensors[op.input(position)];
    if (!tensor.is_constant() || tensor.type != TensorType::FLOAT32) {
      return fmt::format("its weights '{}' are not a float32 constant", tensor.name);
    }
  }
  return std::nullopt;
}

std::array<RecurrentPass, 2> passes_of(const Node& node, const Bidirectional& both) {
  require_rank(node.input(0), 3, "input");
  RecurrentPass forward{.time_major = both.time_major};
  RecurrentPass backward{
      .output = both.merge_outputs ? 0U : 1U, .time_major = both.time_major, .backward = true};
  if (!node.has_input(both.aux_data)) {
    return {forward, backward};
  }
  const Operand& aux = node.input(both.aux_data);
  require_rank(aux, 3, "auxiliary input");
  require_shape(node, both.aux_data, with_width(node, aux.shape.back()), "auxiliary input");
  if (both.has_aux_weights) {
    forward.aux_data = both.aux_data;
    backward.aux_data = both.aux_data;
  } else {
    backward.data = both.aux_data;
  }
  return {forward, backward};
}

std::vector<Shape> shapes_of(const Node& node, const Bidirectional& both, int forward, int backward) {
  if (both.merge_outputs) {
    return {with_width(node, as_dimension(int64_t{forward} + backward))};
  }
  return {with_width(node, forward), with_width(node, backward)};
}

Kernel one_after_another(Kernel first, Kernel second) {
  return [first = std::move(first), second = std::move(second)](const Call& call) {
    first(call);
    second(call);
  };
}

}  // namespace tqlint
