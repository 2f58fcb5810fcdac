#pragma once

#include <string_view>
#include <vector>

#include "diagram/selection.h"

namespace tqlint::diagram {

/// Operators that run one after another and are drawn as one node. Most stretches are a single operator.
struct Stretch {
  int subgraph = 0;
  std::vector<int> operators;

  bool is_folded() const { return operators.size() > 1; }
  Place first() const { return {subgraph, operators.front()}; }
  Place last() const { return {subgraph, operators.back()}; }
};

/// Every operator in one stretch, in execution order, save those that only unpack weights. Since a stretch is
/// a run of that order, folding makes no cycle. With no focus, long runs are cut where the graph is
/// narrowest, which is between the blocks that the author built it from.
std::vector<Stretch> fold(const AnnotatedModel& annotated, const Selection& selection);

/// The leading parts that two paths share: "a/b" for "a/b/c" and "a/b/d".
std::string_view common_scope(std::string_view first, std::string_view second);

}  // namespace tqlint::diagram
