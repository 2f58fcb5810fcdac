#pragma once

#include "model/model.h"

namespace tqlint {

/// The version that an operator needs: by its rule if it has a quantized operand, else the one it came with.
int version_needed(const Subgraph& graph, const Operator& op);

/// Gives all operators of a kind the highest version that any of them needs, as the converter does.
void set_versions(Model& model);

}  // namespace tqlint
