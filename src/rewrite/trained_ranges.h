#pragma once

#include "model/model.h"

namespace tqlint {

/// Gives a quantization-aware model one spelling, with the same results: a FAKE_QUANT for each rounded
/// activation, and for rounded weights a float constant that `has_trained_scales`. Tensors keep their
/// indices. Any other model comes back as it is. Throws OperatorError.
Model unify_trained_ranges(Model model);

}  // namespace tqlint
