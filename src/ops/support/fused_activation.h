#pragma once

#include "model/options.h"
#include "ops/support/encoding.h"

namespace tqlint {

using FusedActivation = schema::ActivationFunctionType;

/// What a fused activation clamps a float result to. As in LiteRT, only the RELU family does anything.
Bounds<float> float_clamp(FusedActivation activation);

/// The same for a quantized output, in its stored values.
Bounds<int32_t> quantized_clamp(FusedActivation activation, const Operand& output);

}  // namespace tqlint
