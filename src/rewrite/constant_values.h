#pragma once

#include <optional>
#include <span>

#include "model/model.h"

namespace tqlint {

/// The elements of an operand that is a dense float32 constant. None for any other, or for `absent`.
std::span<const float> constant_floats(const Subgraph& graph, int tensor);

/// Of those, the one furthest from zero, which may be infinite.
std::optional<float> extreme_constant(const Subgraph& graph, int tensor);

}  // namespace tqlint
