#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/entry.h"

namespace tqlint {

/// Where to cut one entry of a float model, by its tensors. With no `inputs` nothing goes from the start, and
/// with no `outputs` nothing from the end.
struct Cut {
  int subgraph = 0;
  std::vector<int> inputs;
  std::vector<int> outputs;

  /// Those of them that take over the name and the position of one of the model's own, with that one.
  std::map<int, int> successors;
};

/// A model in pieces. Origins lead back to the user's file. All but the body have the one entry only.
struct Pieces {
  size_t entry = 0;  ///< The position of the one that was cut.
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
Pieces cut_model(const Model& whole, const Cut& cut);

}  // namespace tqlint
