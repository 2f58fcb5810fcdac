#pragma once

#include <span>

#include "lint/rule.h"

namespace tqlint {

/// Every rule, in the order that those of one stage run. A rule that checks at a second stage has a second
/// entry, behind its first, with no summary and no page.
std::span<const Rule> all_rules();

/// Those of `range/`, which need nothing that `compare` lacks.
std::span<const Rule> range_rules();

}  // namespace tqlint
