#pragma once

#include "model/model.h"

namespace tqlint {

/// Notes in a model's metadata that the application standardizes its inputs or outputs.
void mark_normalization_moved(Model& model);
bool is_normalization_moved(const Model& model);

/// Throws Error if only one of the two has that mark, since they then work in other units.
void check_same_units(const Model& reference, const Model& quantized);

}  // namespace tqlint
