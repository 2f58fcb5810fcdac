#pragma once

#include <optional>
#include <vector>

#include "rewrite/specialize/tensor_lists.h"

namespace tqlint {

/// A loop that was written out in a StaticGraph. All values are tensors of that graph.
struct UnrolledLoop {
  std::vector<std::vector<int>> steps;  ///< By step, the value of each tensor of the body.
  std::vector<int> results;             ///< Those of the variables at the end.
};

/// What a loop does with one of its variables.
struct LoopVariable {
  enum class Role {
    unchanged,
    counter,    ///< The number of the step.
    collected,  ///< Takes a row at each step, and nothing else in the loop depends on it.
    state       ///< Anything else that keeps its shape.
  };

  Role role = Role::state;
  int row = absent;       ///< The body's tensor that is each step's row, if it reads or adds one.
  std::vector<int> rows;  ///< Of the result, if it is collected: those of the last steps.
};

/// Goes by the values that the steps had, so any spelling of reading or collecting a sequence is seen.
/// Nothing if some variable has none of the roles.
std::optional<std::vector<LoopVariable>> loop_variables(const Subgraph& body, const UnrolledLoop& loop,
                                                        StaticGraph& graph, const TensorLists& lists);

/// Whether the next value of some other variable depends on the one at `position`.
bool feeds_another_variable(const Subgraph& body, size_t position);

}  // namespace tqlint
