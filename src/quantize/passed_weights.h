#pragma once

#include "model/model.h"

namespace tqlint {

/// Makes the weights and biases that an operator passes to its subgraphs constants of those subgraphs, where
/// they can be quantized as weights and biases. Every tensor and operator keeps its index and its values.
Model with_passed_weights_inlined(Model model);

}  // namespace tqlint
