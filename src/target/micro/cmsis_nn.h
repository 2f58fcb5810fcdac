#pragma once

#include <cstddef>

#include "model/model.h"

namespace tqlint {

/// A bound on the largest scratch buffer that CMSIS-NN asks for in any int8 convolution, depthwise
/// convolution or average pool of the model, with Helium or without. Such a buffer lives for one operator.
size_t cmsis_nn_scratch_bytes(const Model& model);

}  // namespace tqlint
