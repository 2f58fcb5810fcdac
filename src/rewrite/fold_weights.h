#pragma once

#include "model/model.h"

namespace tqlint {

/// The model with its float16 and sparse weights as plain float32 constants, and without the operators that
/// unpacked them. Tensors keep their indices. Throws OperatorError.
Model fold_weights(Model model);

}  // namespace tqlint
