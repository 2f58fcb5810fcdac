#pragma once

#include <span>

#include "ops/support/fused_activation.h"

namespace tqlint {

void apply_logistic(std::span<float> values);

/// Unlike other operators, the recurrent ones apply any fused activation, TANH and SIGN_BIT included.
void apply_activation(FusedActivation activation, std::span<float> values);

}  // namespace tqlint
