#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "dataset/samples.h"
#include "measure/budget.h"
#include "quantize/candidate.h"
#include "rewrite/fix.h"

namespace tqlint {

struct Widened {
  Overrides overrides;     ///< To add to the config's.
  std::vector<Fix> fixes;  ///< For each run of layers: what it bought and what it costs.
  std::string shortfall;   ///< If the budget is out of reach, how near it can be come.
};

/// Finds few and cheap layers to compute in the wider schemes that the config allows, 16 bits before float,
/// so that the model meets its budget on `samples`, which it must not have been fitted to. None if it meets
/// it already, or cannot. Each of `blocks` is widened whole or not at all.
Widened widen(const Candidate& start, std::span<const std::set<Place>> blocks,
              std::span<const Samples> samples, const Budget& budget, const Workers& workers);

/// Each layer that could be widened, as wide as the config allows.
Overrides widest_overrides(const Candidate& start);

/// Whether so little signal is left that tuning only fits the candidate to its own noise.
bool is_ruined(const Candidate& candidate, std::span<const Samples> samples, const Workers& workers);

}  // namespace tqlint
