#pragma once

#include <optional>
#include <string>

#include "model/model.h"

namespace tqlint {

/// Notes in a model's metadata that the application standardizes its inputs or outputs.
void mark_normalization_moved(Model& model);
bool is_normalization_moved(const Model& model);

/// If only one of the two has that mark, why they cannot be compared and what to do instead.
std::optional<std::string> unlike_normalization(const Model& reference, const Model& quantized);

}  // namespace tqlint
