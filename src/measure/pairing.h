#pragma once

#include "quantize/apply.h"

namespace tqlint {

/// Finds the partners of the tensors of a model that another tool quantized from `reference`: by name, then
/// by their place in the graph and their operators' weights. Throws Error if the inputs or outputs do not
/// match.
Quantized pair_with(const Model& reference, Model quantized);

}  // namespace tqlint
