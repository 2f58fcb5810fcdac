#pragma once

#include <span>

#include "ops/definition.h"

namespace tqlint {

/// Never fails: an operator that tqlint does not know has no shape rule, no kernel and no integer form.
const OpDefinition& definition_of(const Operator& op);

/// Every builtin in the order of its code, then the custom operators that tqlint knows.
std::span<const OpDefinition> all_definitions();

}  // namespace tqlint
