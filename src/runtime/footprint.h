#pragma once

#include <vector>

#include "model/model.h"

namespace tqlint {

/// What running a subgraph takes, as far as its shapes are known beforehand. Sizes are in bytes.
struct Footprint {
  double folded = 0;   ///< What a program computes from constants, and keeps.
  double weights = 0;  ///< Constant ones, once for each layer that packs them.
  double arena = 0;    ///< Of one session, with its variables.
  double inputs = 0;
  double outputs = 0;
  double multiply_adds = 0;
};

/// For each subgraph, at the shapes that the inputs have in `model`. Nothing large is computed or allocated.
std::vector<Footprint> footprints_of(const Model& model);

}  // namespace tqlint
