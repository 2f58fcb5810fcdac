#pragma once

#include "quantize/config.h"
#include "quantize/crossings.h"
#include "quantize/groups.h"
#include "quantize/layout.h"

namespace tqlint {

/// Turns one subgraph of `layout`, a copy of the float model's, into its draft, going by `layout.precisions`.
void draft_subgraph(const Model& model, int subgraph, const Config& config, const Crossings& crossings,
                    ScaleGroups& groups, Layout& layout);

}  // namespace tqlint
