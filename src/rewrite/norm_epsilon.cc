#include "rewrite/norm_epsilon.h"

#include "model/links.h"
#include "ops/table.h"
#include "rewrite/constant_values.h"

namespace tqlint {
namespace {

/// A larger constant is part of the function, as in log(1 + x).
constexpr float largest_epsilon = 0.1F;
constexpr size_t longest_chain = 8;

int sensitive_operand(const Operator& op) {
  if (op.code == OpCode::RSQRT || op.code == OpCode::LOG) {
    return op.input(0);
  }
  return op.code == OpCode::DIV ? op.input(1) : absent;
}

/// If the operator applies an epsilon, records it and returns the operand that it is applied to.
int read_guard(const Subgraph& graph, Place place, NormEpsilon& norm) {
  const Operator& op = graph.operators[place.index];
  for (size_t position = 0; position < 2 && !norm.guard.exists(); ++position) {
    const float value = extreme_constant(graph, op.input(position)).value_or(0);
    if (value > 0 && value <= largest_epsilon) {
      norm.guard = place;
      norm.constant = op.input(position);
      norm.epsilon = value;
      return op.input(1 - position);
    }
  }
  return absent;
}

/// The operand whose small values become those of the operator's result.
int step_back(const Subgraph& graph, Place place, NormEpsilon& norm) {
  const Operator& op = graph.operators[place.index];
  switch (op.code) {
    case OpCode::ADD:
    case OpCode::MAXIMUM:
      return read_guard(graph, place, norm);
    case OpCode::SQRT:
    case OpCode::MEAN:
    case OpCode::SUM:
      return op.input(0);
    default:
      return is_a(op, {Category::reshape, Category::transpose}) ? op.input(0) : absent;
  }
}

bool is_float_activation(const Subgraph& graph, int tensor) {
  return tensor != absent && graph.tensors[tensor].type == TensorType::FLOAT32 &&
         !graph.tensors[tensor].is_constant();
}

}  // namespace

std::vector<NormEpsilon> find_norm_epsilons(const Model& model) {
  std::vector<NormEpsilon> found;
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    const Subgraph& graph = model.subgraphs[subgraph];
    const Links links = links_of(graph);
    for (int index = 0; index < std::ssize(graph.operators); ++index) {
      NormEpsilon norm{.op = {subgraph, index}, .operand = sensitive_operand(graph.operators[index])};
      int tensor = norm.operand;
      while (is_float_activation(graph, tensor) && norm.tensors.size() < longest_chain) {
        norm.tensors.push_back(tensor);
        const int producer = links.producer[tensor];
        tensor = producer == absent ? absent : step_back(graph, {subgraph, producer}, norm);
      }
      if (!norm.tensors.empty()) {
        found.push_back(std::move(norm));
      }
    }
  }
  return found;
}

}  // namespace tqlint
