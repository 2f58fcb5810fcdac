#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "model/model.h"

namespace tqlint {

/// Where tensors lie in one block of memory, which those that are never alive together share.
struct ArenaLayout {
  std::vector<size_t> offsets;  ///< By tensor index.
  size_t size = 0;
};

/// `bytes` gives each tensor's size, or 0 to leave it out. A tensor lives from the operator that writes it to
/// the last one that reads it, and the subgraph's outputs to the end. `kept_until`, unless it is empty, gives
/// for each tensor an operator that it must outlive as well, or `absent`. A reshaped tensor lies where its
/// source does.
ArenaLayout lay_out_arena(const Subgraph& graph, std::span<const size_t> bytes,
                          std::span<const int> kept_until = {});

}  // namespace tqlint
