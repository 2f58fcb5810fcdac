#include "measure/lockstep.h"

#include <algorithm>

#include "model/links.h"

namespace tqlint {

Lockstep lockstep_of(const Model& reference, const Quantized& quantized, int subgraph) {
  const Subgraph& graph = reference.subgraphs[subgraph];
  const std::vector<int> producers = links_of(graph).producer;
  Lockstep lockstep{.kept_until = std::vector<int>(graph.tensors.size(), absent)};
  int last_run = absent;
  for (const Operator& op : quantized.model.subgraphs[subgraph].operators) {
    std::vector<int> partners;
    for (const std::vector<int>* operands : {&op.inputs, &op.outputs}) {
      for (const int tensor : *operands) {
        if (tensor != absent && quantized.partners[{subgraph, tensor}] != absent) {
          partners.push_back(quantized.partners[{subgraph, tensor}]);
          last_run = std::max(last_run, producers[partners.back()]);
        }
      }
    }
    // The tensors of a subgraph are computed by whichever operators call it.
    if (!called_subgraphs(op).empty()) {
      last_run = static_cast<int>(graph.operators.size()) - 1;
    }
    for (const int partner : partners) {
      lockstep.kept_until[partner] = last_run;
    }
    lockstep.lead.push_back(last_run + 1);
  }
  return lockstep;
}

}  // namespace tqlint
