#include "rewrite/fold_weights.h"

#include "model/extras.h"
#include "ops/support/operands.h"
#include "runtime/failure.h"
#include "runtime/foresight.h"

namespace tqlint {
namespace {

void make_constant(Tensor& tensor, const Value& value) {
  tensor.shape = value.shape;
  tensor.shape_signature.clear();
  tensor.data = Bytes(value.owner, value.bytes());
}

void expand_all(Subgraph& graph, const std::vector<int>& tensors) {
  for (const int index : tensors) {
    if (index != absent && sparsity_of(graph.tensors[index]) != nullptr) {
      make_constant(graph.tensors[index], densify(graph.tensors[index]));
      graph.tensors[index].extras = nullptr;
    }
  }
}

bool unpacks_weights(const Subgraph& graph, const Operator& op) {
  if (op.inputs.size() != 1 || op.inputs.front() == absent || op.outputs.size() != 1) {
    return false;
  }
  const Tensor& input = graph.tensors[op.inputs.front()];
  const bool widens = op.code == OpCode::DEQUANTIZE && input.type == TensorType::FLOAT16;
  return input.is_constant() && (widens || op.code == OpCode::DENSIFY);
}

void fold_subgraph(Model& model, int subgraph) {
  Subgraph& graph = model.subgraphs[subgraph];
  Foresight known = initial_foresight(graph);
  std::vector<Operator> kept;
  for (int index = 0; index < std::ssize(graph.operators); ++index) {
    const Operator& op = graph.operators[index];
    try {
      const std::optional<Node> node =
          unpacks_weights(graph, op)
              ? foresee_shapes(model, {subgraph, index}, litert_reference_rounding, known)
              : std::nullopt;
      if (node && can_fold(*node)) {
        fold(*node, known);
        make_constant(graph.tensors[op.outputs.front()], known[op.outputs.front()].value_or(Value{}));
        continue;
      }
      expand_all(graph, op.inputs);  // Some kernels take sparse weights as they are.
    } catch (const Error&) {
      rethrow_at(model, {subgraph, index});
    }
    kept.push_back(op);
  }
  graph.operators = std::move(kept);
  expand_all(graph, graph.outputs);
}

}  // namespace

Model fold_weights(Model model) {
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    fold_subgraph(model, subgraph);
  }
  return model;
}

}  // namespace tqlint
