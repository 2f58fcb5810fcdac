#pragma once

#include "target/device.h"
#include "target/rounding.h"

namespace tqlint {

/// TFLite Micro's reference kernels.
inline constexpr Rounding micro_rounding{.convolution = Rescaling::twice,
                                         .dense = Rescaling::twice,
                                         .other = Rescaling::twice,
                                         .kernels = KernelSet::micro};

/// The arithmetic in which a model for this device is measured.
Rounding rounding_of(const Device& device);

}  // namespace tqlint
