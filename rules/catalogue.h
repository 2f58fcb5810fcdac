#pragma once

#include <span>

#include "lint/rule.h"

namespace tqlint {

/// Every rule, in the order that they run.
std::span<const Rule> all_rules();

}  // namespace tqlint
