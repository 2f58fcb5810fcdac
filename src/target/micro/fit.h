#pragma once

#include "target/device.h"
#include "target/fit.h"

namespace tqlint {

/// What TFLite Micro cannot run, and what it needs for the rest. `model` is quantized, or a layout's draft.
Fit fit_micro(Model model, const Device& device);

}  // namespace tqlint
