#pragma once

#include <span>

#include "lint/rule.h"

namespace tqlint {

/// Every rule, in the order that those of one stage run.
std::span<const Rule> all_rules();

/// Null if no rule has this id.
const Rule* find_rule(std::string_view id);

}  // namespace tqlint
