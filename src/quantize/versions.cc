#include "quantize/versions.h"

#include <algorithm>
#include <map>

#include "model/quantized.h"
#include "ops/table.h"

namespace tqlint {

int version_needed(const Subgraph& graph, const Operator& op) {
  const VersionRule rule = definition_of(op).version;
  if (!has_quantized_operand(graph, op)) {
    return op.version;
  }
  return rule != nullptr ? rule(graph, op) : 1;
}

void set_versions(Model& model) {
  std::map<OpCode, int> highest;
  for (const Subgraph& graph : model.subgraphs) {
    for (const Operator& op : graph.operators) {
      highest[op.code] = std::max(highest[op.code], version_needed(graph, op));
    }
  }
  for (Subgraph& graph : model.subgraphs) {
    for (Operator& op : graph.operators) {
      op.version = op.code == OpCode::CUSTOM ? op.version : highest[op.code];
    }
  }
}

}  // namespace tqlint
