#pragma once

#include "target/device.h"
#include "target/fit.h"

namespace tqlint {

/// The operators that Vela leaves to the CPU. `model` is quantized, or a layout's draft.
Fit fit_ethos_u(Model model, const Device& device);

}  // namespace tqlint
