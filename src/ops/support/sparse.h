#pragma once

#include "model/model.h"
#include "model/value.h"

namespace tqlint {

/// All the elements of a sparse constant. As in LiteRT, those that are not stored are zero bytes, whatever
/// the zero point. Throws InvalidOperator if the tensor is not sparse or its description is unsound.
Value densify(const Tensor& tensor);

}  // namespace tqlint
