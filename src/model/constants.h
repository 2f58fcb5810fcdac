#pragma once

#include "model/model.h"

namespace tqlint {

/// Throws Error unless a constant's bytes hold every element that its shape, type and sparsity call for.
/// The message goes on from the tensor's name: "has 12 bytes, but ...".
void check_constant(const Tensor& tensor);

}  // namespace tqlint
