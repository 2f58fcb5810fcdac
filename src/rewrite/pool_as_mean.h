#pragma once

#include <optional>

#include "rewrite/fix.h"

namespace tqlint {

/// Turns each AVERAGE_POOL_2D over a whole image into a MEAN. The pool has to keep its input's scale, which
/// is far too coarse for averages; a MEAN has its own. Operators and tensors keep their indices. Returns
/// nothing if there is no such pool.
std::optional<Fix> pool_as_mean(Model& model);

}  // namespace tqlint
