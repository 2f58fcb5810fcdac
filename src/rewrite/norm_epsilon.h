#pragma once

#include <vector>

#include "model/model.h"

namespace tqlint {

/// An operator whose result grows without bound as an operand nears zero, as in a normalization, with the
/// epsilon that keeps it away from there. Tensors are in the operator's subgraph.
struct NormEpsilon {
  Place op;              ///< An RSQRT, a LOG or a DIV.
  int operand = absent;  ///< What it must not be given as zero: for a DIV, the divisor.

  Place guard;            ///< The ADD or MAXIMUM that applies the epsilon. There may be none.
  int constant = absent;  ///< The guard's. Several layers may share it.
  float epsilon = 0;

  /// The operand, then each tensor before it whose small values become the operand's: roots, the guard's
  /// result, the variance and the squares.
  std::vector<int> tensors;
};

/// Every such operator, whether or not its epsilon is too small: only ranges tell. Float16 constants are seen
/// only after `fold_weights`.
std::vector<NormEpsilon> find_norm_epsilons(const Model& model);

}  // namespace tqlint
