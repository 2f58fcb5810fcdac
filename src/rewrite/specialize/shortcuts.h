#pragma once

#include "rewrite/specialize/static_graph.h"

namespace tqlint {

/// Where an operator stands in a graph that is being specialized.
enum class Setting { no_unrolling, beside_loop, in_loop };

/// A tensor of `graph` that holds what `op` would compute, got more cheaply than by adding it; else `absent`.
/// The operator's shapes are known. Within a loop, taking an item from a sequence or putting one in
/// becomes a choice among its rows.
int shortcut(StaticGraph& graph, const Operator& op, Setting setting);

}  // namespace tqlint
