#pragma once

#include <optional>

#include "target/fit.h"

namespace tqlint {

/// The least arena in which TFLite Micro allocates the model, or a little more: with the reference kernels,
/// on a 64-bit host. Nothing if that cannot be told, as for a custom operator or a plan that the file brings.
std::optional<Arena> micro_arena(const Model& model);

/// How many variables the interpreter must be given room for.
size_t resource_variable_count(const Model& model);

}  // namespace tqlint
