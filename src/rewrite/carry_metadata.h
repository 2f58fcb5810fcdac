#pragma once

#include <span>

#include "dataset/normalization.h"
#include "model/model.h"

namespace tqlint {

/// An input or output that took the place of one in other units. Each is a tensor of its own model.
struct Successor {
  Place old_port;
  Place new_port;
  Normalization change;  ///< Makes the new one's values of the old one's, along the last axis.
};

/// Gives a rewritten model the TFLITE_METADATA of the model that it was made from, as far as that is still
/// true. An input or output keeps its description wherever it now stands, a new one gets only a name, and a
/// successor's normalization takes in its change of units. If nothing moved, the bytes stay as they are.
void carry_metadata(const Model& before, Model& after, std::span<const Successor> successors = {});

}  // namespace tqlint
