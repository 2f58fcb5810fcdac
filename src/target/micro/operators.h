#pragma once

#include <string_view>

#include "model/model.h"

namespace tqlint {

/// Whether TFLite Micro has a kernel for the builtin, in whatever types.
bool micro_has(OpCode code);

/// The method of `MicroMutableOpResolver` that registers the operator: "AddConv2D". Empty if there is none.
std::string_view micro_registration(const Operator& op);

}  // namespace tqlint
