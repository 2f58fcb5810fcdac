#pragma once

#include <cstddef>

#include "model/model.h"

namespace tqlint {

/// Makes each RELU, RELU6 and RELU_N1_TO_1 the fused activation of the operator before it, where that can
/// have one. The function is exactly the same, but the values that the activation discards no longer take up
/// a tensor's range, and the rest are rounded once. Tensors keep their indices. Returns how many were fused.
size_t fuse_activations(Model& model);

}  // namespace tqlint
