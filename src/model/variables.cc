#include "model/variables.h"

#include <set>

#include "model/links.h"

namespace tqlint {

std::vector<Place> variable_updates(const Model& model, int subgraph) {
  std::vector<Place> updates;
  std::set<int> seen{subgraph};
  for (std::vector pending{subgraph}; !pending.empty();) {
    const int next = pending.back();
    pending.pop_back();
    for (int index = 0; const Operator& op : model.subgraphs[next].operators) {
      if (op.code == OpCode::ASSIGN_VARIABLE) {
        updates.push_back({next, index});
      }
      for (const int called : called_subgraphs(op)) {
        if (op.code != OpCode::CALL_ONCE && seen.insert(called).second) {
          pending.push_back(called);
        }
      }
      ++index;
    }
  }
  return updates;
}

}  // namespace tqlint
