#pragma once

#include <optional>

#include "optimize/blame/sensitivity.h"

namespace tqlint {

/// Of the error that rounding these weights makes in their layer's output, the share that is a constant shift
/// of each channel. Nothing if the output is too small to tell.
std::optional<double> shifted_share(const Sensitivity& sensitivity, Place weights);

}  // namespace tqlint
