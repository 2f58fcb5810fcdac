#pragma once

#include "quantize/crossings.h"
#include "quantize/groups.h"
#include "quantize/layout.h"
#include "quantize/recipe.h"

namespace tqlint {

/// Turns one subgraph of `layout`, a copy of the float model's, into its draft, going by `layout.precisions`.
void draft_subgraph(const Model& model, int subgraph, const Recipe& recipe, const Crossings& crossings,
                    ScaleGroups& groups, Layout& layout);

}  // namespace tqlint
