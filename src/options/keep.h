#pragma once

#include <span>

#include "options/settings.h"

namespace tqlint {

/// The operators that the patterns name, with the scheme for each; a later pattern beats an earlier one.
/// Throws Error for a pattern that names nothing.
Overrides kept_operators(const Model& model, std::span<const Keep> keep, Scheme usual);

/// As its option takes it: "SOFTMAX", "SOFTMAX=int16".
std::string value_of(const Keep& keep);

}  // namespace tqlint
