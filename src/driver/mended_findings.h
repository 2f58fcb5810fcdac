#pragma once

#include <vector>

#include "lint/finding.h"
#include "lint/reached.h"

namespace tqlint {

/// The findings about the user's file that still hold for the prepared model: none that lies outside an
/// extracted subgraph, and none that a repair has mended.
std::vector<Finding> findings_left(const Prepared& stage, std::vector<Finding> findings);

/// Marks the findings that --fix would repair.
void mark_fixable(const Reached& reached, std::vector<Finding>& findings);

}  // namespace tqlint
