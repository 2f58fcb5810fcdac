#pragma once

#include <map>

#include "quantize/ranges.h"

namespace tqlint {

/// For each tensor whose readers treat all values beyond some bounds alike, as a RELU or a saturated LOGISTIC
/// does, those bounds. Only the tensors whose ranges reach past them are listed.
std::map<Place, Range> saturation_of(const Model& model, const Ranges& ranges);

}  // namespace tqlint
