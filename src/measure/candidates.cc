#include "measure/candidates.h"

#include <algorithm>
#include <ranges>

#include "ops/table.h"

namespace tqlint {

Candidates candidates_behind(const Model& model, Place output) {
  const Subgraph& graph = model.subgraphs[output.subgraph];
  Candidates candidates;
  std::vector<bool> leads_there(graph.tensors.size());
  leads_there[output.index] = true;
  for (const Operator& op : std::views::reverse(graph.operators)) {
    if (std::ranges::none_of(op.outputs, [&](int tensor) { return leads_there[tensor]; })) {
      continue;
    }
    if (is_a(op, Category::suppression) && op.input(0) != absent && op.input(1) != absent) {
      candidates.boxes.push_back(op.input(0));
      candidates.scores.push_back(op.input(1));
      continue;
    }
    for (const int input : op.inputs) {
      if (input != absent) {
        leads_there[input] = true;
      }
    }
  }
  return candidates;
}

}  // namespace tqlint
