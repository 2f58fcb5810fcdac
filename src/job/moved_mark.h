#pragma once

#include "model/model.h"

namespace tqlint {

/// Notes in a model's metadata that the application standardizes its inputs or outputs.
void mark_normalization_moved(Model& model);

/// Throws an Error that says how to compare the two, if only the quantized model has that mark.
void refuse_unlike_normalization(const Model& reference, const Model& quantized);

}  // namespace tqlint
