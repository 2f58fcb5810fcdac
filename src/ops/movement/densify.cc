#include <algorithm>

#include "ops/definition.h"
#include "ops/movement/checks.h"
#include "ops/support/operands.h"

namespace tqlint::densify_ops {
namespace {

Kernel prepare(const Node& node) {
  moved_element_size(node);
  const Value dense = densify(*node.input(0).tensor);
  require_shape(node.output(), dense.shape, "output");
  return [dense](const Call& call) { std::ranges::copy(dense.bytes(), call.outputs[0]->data); };
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {{.code = OpCode::DENSIFY, .shapes = same_shape, .prepare = prepare}};
}

}  // namespace tqlint::densify_ops
