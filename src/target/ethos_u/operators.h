#pragma once

#include "model/types.h"
#include "target/device.h"

namespace tqlint {

/// Whether the NPU takes the operator at all, within whatever limits.
bool ethos_u_has(EthosU npu, OpCode code);

}  // namespace tqlint
