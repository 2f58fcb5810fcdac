#pragma once

#include <optional>
#include <vector>

#include "extract/boundary.h"
#include "model/entry.h"

namespace tqlint {

/// A subgraph, which is the body, and the pieces round it. Origins lead back to the user's file. All pieces
/// but the body have the one entry only.
struct Extraction {
  Model whole;
  size_t entry = 0;  ///< The position of the one that the boundary lies in.
  Model body;
  Model feeder;  ///< From the whole's inputs to the body's. It may only pass them on.

  std::optional<Model> head;    ///< From the whole's inputs to all that is computed for the other pieces.
  std::optional<Model> tail;    ///< From the body's outputs, and then the bypass's, to the whole's.
  std::optional<Model> bypass;  ///< From the whole's inputs to what the tail reads besides.

  std::vector<size_t> tail_sources;                 ///< The body's outputs that the tail reads.
  std::vector<size_t> tail_outputs;                 ///< The whole's outputs that it gives.
  std::vector<std::optional<size_t>> body_outputs;  ///< For each, the whole's output that it is, if any.
};

/// Throws Error if the tensors do not bound a piece of the graph.
Extraction extract_subgraph(const Model& whole, const Boundary& boundary);

}  // namespace tqlint
