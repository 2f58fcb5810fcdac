#pragma once

#include <string>

#include "model/model.h"

namespace tqlint {

/// Names the inputs and outputs that the user's metadata describes and `prepared` lacks. Empty if there is
/// none.
std::string lost_descriptions_remark(const Model& original, const Model& prepared);

}  // namespace tqlint
