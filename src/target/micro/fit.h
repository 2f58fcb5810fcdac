#pragma once

#include "target/device.h"
#include "target/fit.h"

namespace tqlint {

/// What TFLite Micro cannot run, and what it needs for the rest. `model` is quantized, or a layout's draft.
Fit fit_micro(Model model, const Device& device);

/// Adds the resolver to the fit for an Ethos-U: the NPU's own operator, and those that stay on the CPU.
void add_ethos_u_resolver(Fit& fit);

}  // namespace tqlint
