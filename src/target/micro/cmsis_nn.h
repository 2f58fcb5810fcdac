#pragma once

#include <cstddef>

#include "target/operation.h"

namespace tqlint {

/// A bound on what CMSIS-NN's kernels add to the arena of the reference ones, with Helium or without: the
/// largest scratch buffer, which lives for one operator, and the sums of weights that they keep.
size_t cmsis_nn_scratch_bytes(const Model& model);

/// How many scratch buffers the operator asks for in a build with CMSIS-NN, on the core that needs fewest.
size_t fewest_cmsis_nn_buffers(const Model& model, Place op);

/// Whether an int8 TRANSPOSE_CONV is computed row by row, and not as a convolution with reversed filters.
bool goes_by_rows(const Operation& convolution);

}  // namespace tqlint
