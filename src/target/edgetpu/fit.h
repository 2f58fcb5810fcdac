#pragma once

#include "target/device.h"
#include "target/fit.h"

namespace tqlint {

/// The operators that the Edge TPU compiler leaves to the CPU. `model` is quantized, or a layout's draft.
Fit fit_edgetpu(Model model, const Device& device);

}  // namespace tqlint
