#pragma once

#include "target/device.h"
#include "target/rounding.h"

namespace tqlint {

/// The arithmetic in which a model for this device is measured.
Rounding rounding_of(const Device& device);

}  // namespace tqlint
