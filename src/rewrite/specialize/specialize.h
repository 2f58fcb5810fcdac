#pragma once

#include <span>
#include <string>
#include <vector>

#include "rewrite/recurrent_loop.h"
#include "rewrite/repair.h"

namespace tqlint {

/// The longest sequences that are taken. An unrolled step costs some 15 operators, and one of a loop none.
inline constexpr int max_unrolled_steps = 512;
inline constexpr int max_loop_steps = 4096;

struct LoopOutcome {
  enum class Kind { unreached, unrolled, kept, too_long, open_length };

  Kind kind = Kind::unreached;
  int steps = 0;  ///< Of one that is too long, the limit.
};

struct Specialized {
  std::vector<Place> folded;       ///< The origins of the operators outside loops that became constants.
  std::vector<LoopOutcome> loops;  ///< For each loop that was given.
};

/// Evaluates an entry's subgraph as far as the shapes of its inputs allow, and replaces it with what is left
/// to do at run time. Shape arithmetic and constants are folded. Each of `loops` whose number of steps
/// follows is written out step by step or, where the options keep loops, as one with fixed shapes. Subgraphs
/// keep their indices. Throws Error if the shapes do not fit.
Specialized specialize(Model& model, int subgraph, std::span<const RecurrentLoop> loops = {},
                       const RepairOptions& options = {});

}  // namespace tqlint
