#pragma once

#include "graphdef/graph.h"
#include "graphdef/messages.h"

namespace tqlint {

/// Follows the signatures' outputs back to their inputs, through every function on the way. Throws Error,
/// with the cause alone, if a name leads nowhere or the calls nest or multiply beyond all reason.
SourceGraph flatten(const stored::Graph& stored);

}  // namespace tqlint
