#pragma once

#include "quantize/layout.h"

namespace tqlint {

/// The integers of a constant that has its quantized type and parameters, but still its float data.
Bytes encode_data(const Tensor& tensor, Slot::Role role);

}  // namespace tqlint
