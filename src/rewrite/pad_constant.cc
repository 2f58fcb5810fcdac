#include "rewrite/pad_constant.h"

#include <algorithm>
#include <cmath>

#include "model/links.h"
#include "rewrite/constant_values.h"

namespace tqlint {
namespace {

bool is_only_pooled(const Subgraph& graph, int padded) {
  const Links links = links_of(graph);
  std::vector<int> pending{padded};
  while (!pending.empty()) {
    const int tensor = pending.back();
    pending.pop_back();
    if (std::ranges::count(graph.outputs, tensor) > 0) {
      return false;
    }
    for (const int reader : links.consumers[tensor]) {
      const Operator& op = graph.operators[reader];
      if (op.code == OpCode::TRANSPOSE && !graph.tensors[tensor].is_variable && op.outputs.size() == 1) {
        pending.insert(pending.end(), op.outputs.begin(), op.outputs.end());
      } else if (op.code != OpCode::MAX_POOL_2D) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

std::vector<PadConstant> find_pad_constants(const Model& model) {
  std::vector<PadConstant> found;
  for (const Place place : operator_places(model)) {
    const Subgraph& graph = model.subgraphs[place.subgraph];
    const Operator& op = model.op(place);
    if (op.code != OpCode::PADV2 || op.outputs.size() != 1) {
      continue;
    }
    const float value = extreme_constant(graph, op.input(2)).value_or(0);
    if (std::abs(value) >= least_huge_padding) {
      found.push_back({place, value, value < 0 && is_only_pooled(graph, op.outputs.front())});
    }
  }
  return found;
}

}  // namespace tqlint
