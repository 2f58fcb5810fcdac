#pragma once

#include <vector>

#include "rewrite/editor.h"

namespace tqlint {

/// As TRANSPOSE takes it: axis i of the result is axis `permutation[i]` of the operand.
using Permutation = std::vector<int>;

/// Empty unless `op` is a TRANSPOSE by a sound constant.
Permutation permutation_of(const GraphView& view, int op);
Permutation inverse_of(const Permutation& permutation);

/// `values` has one element for each axis.
std::vector<int> permuted(const std::vector<int>& values, const Permutation& permutation);

/// The activations, read and written, of an operator that works as well with its axes in any order.
/// They all have one rank. Empty for other operators.
std::vector<int> movable_operands(const GraphView& view, int op);

/// Replaces such an operator with one whose constants and options suit activations that are transposed by
/// `permutation`. The caller changes the activations.
Operator& relayout(Editor& edit, int op, const Permutation& permutation);

}  // namespace tqlint
