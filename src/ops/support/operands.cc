#include "ops/support/operands.h"

#include <limits>
#include <string>

#include "base/text.h"
#include "model/sparse.h"

namespace tqlint {
namespace {

std::string types_of(const std::vector<Operand>& operands) {
  std::vector<std::string> names;
  for (const Operand& operand : operands) {
    if (operand.present()) {
      names.push_back(name_of(operand.type));
    }
  }
  return names.empty() ? "nothing" : listed(names);
}

TensorType type_at(const Subgraph& graph, const std::vector<int>& tensors, size_t position) {
  const bool exists = position < tensors.size() && tensors[position] != absent;
  return exists ? graph.tensors[tensors[position]].type : TensorType::FLOAT32;
}

}  // namespace

void unsupported_types(const Node& node) {
  fail<Unsupported>("no kernel takes {} and gives {}", types_of(node.inputs), types_of(node.outputs));
}

void require_rank(const Operand& operand, int rank, std::string_view role) {
  if (operand.rank() != rank) {
    fail<InvalidOperator>("the {} has shape {}, but must have {}", role, to_string(operand.shape),
                          counted(rank, "dimension"));
  }
}

void require_type(const Operand& operand, TensorType type, std::string_view role) {
  if (operand.type != type) {
    fail<InvalidOperator>("the {} is {}, but must be {}", role, name_of(operand.type), name_of(type));
  }
}

void require_single(const Operand& operand, std::string_view role) {
  if (operand.count() != 1) {
    fail<InvalidOperator>("the {} has shape {}, but must be one value", role, to_string(operand.shape));
  }
}

int single_int(const Operand& operand, std::string_view role) {
  require_single(operand, role);
  return operand.ints().front();
}

Value densify(const Tensor& tensor) {
  require(sparsity_of(tensor) != nullptr, "'{}' is not a sparse constant", tensor.name);
  require<Unsupported>(element_size(tensor.type) != 0, "'{}' is a sparse constant of type {}", tensor.name,
                       name_of(tensor.type));
  return expand_sparse(tensor);
}

int resolve_axis(int axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} does not exist in a tensor of rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

int as_dimension(int64_t size) {
  require<SizeMismatch>(size >= 0 && size <= std::numeric_limits<int>::max(),
                        "the output would have a dimension of {}", size);
  return static_cast<int>(size);
}

std::vector<Shape> same_shape(const Node& node) {
  return {node.input(0).shape};
}

TensorType input_type(const Subgraph& graph, const Operator& op, size_t position) {
  return type_at(graph, op.inputs, position);
}

TensorType output_type(const Subgraph& graph, const Operator& op, size_t position) {
  return type_at(graph, op.outputs, position);
}

}  // namespace tqlint
