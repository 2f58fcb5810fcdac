#pragma once

#include <initializer_list>
#include <span>

#include "ops/definition.h"

namespace tqlint {

/// Never fails: an operator that tqlint does not know has no shape rule, no kernel and no integer form.
const OpDefinition& definition_of(const Operator& op);

/// Whether the operator is of one of these categories.
bool is_a(const Operator& op, std::initializer_list<Category> categories);
inline bool is_a(const Operator& op, Category category) {
  return is_a(op, {category});
}

/// Whether it only lays its input's values out in another way, or leaves some out.
inline bool only_moves(const Operator& op) {
  return is_a(op, {Category::reshape, Category::transpose, Category::slice});
}

/// Which input holds the values that it picks by index. `absent` for an operator that picks none.
inline int table_input_of(const Operator& op) {
  if (op.code == OpCode::EMBEDDING_LOOKUP) {
    return 1;
  }
  return is_a(op, Category::gather) ? 0 : absent;
}

/// Whether all its real operands have one scale once it is quantized.
bool shares_scale(const Operator& op);

/// Which inputs are the data, weights and bias of a dense layer or a convolution. Null for other operators.
const WeightsInput* layer_inputs_of(const Operator& op);

/// Every builtin in the order of its code, then the custom operators that tqlint knows.
std::span<const OpDefinition> all_definitions();

}  // namespace tqlint
