#pragma once

#include "model/types.h"

namespace tqlint {

/// Whether the Edge TPU takes the operator at all, within whatever limits.
bool edgetpu_has(OpCode code);

}  // namespace tqlint
