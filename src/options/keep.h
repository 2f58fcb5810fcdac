#pragma once

#include <map>
#include <span>

#include "options/settings.h"

namespace tqlint {

/// The operators that the patterns name, with the type for each; a later pattern beats an earlier one.
/// Throws Error for a pattern that names nothing.
std::map<Place, TensorType> kept_operators(const Model& model, std::span<const Keep> keep);

}  // namespace tqlint
