#pragma once

#include "quantize/layout.h"
#include "quantize/recipe.h"

namespace tqlint {

/// Gives each operator and tensor of a float model its type, groups the tensors that must share a scale, and
/// inserts conversions. An operator that cannot be quantized stays in float whatever the recipe allows: the
/// rules decide whether that is an error.
Layout assign(const Model& model, const Recipe& recipe);

}  // namespace tqlint
