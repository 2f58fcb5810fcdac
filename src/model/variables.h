#pragma once

#include <vector>

#include "model/model.h"

namespace tqlint {

/// The ASSIGN_VARIABLE operators by which a run of this subgraph leaves state for the next. Those that only
/// give the variables their first values do not.
std::vector<Place> variable_updates(const Model& model, int subgraph);

}  // namespace tqlint
