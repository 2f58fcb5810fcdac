#pragma once

#include "model/model.h"

namespace tqlint {

/// How many subgraphs may be running at once, each called by the one before.
inline constexpr int max_subgraph_nesting = 64;

/// The most dimensions that a tensor may have.
inline constexpr int max_tensor_rank = 64;

/// Throws Error unless the model keeps the promises on which all other code relies:
///  - Every index of a tensor or a subgraph is in range. Only an operator's input may be `absent`.
///  - A constant has the bytes that its shape needs, and is neither written nor a variable.
///  - Scales and zero points are as many, and either one or as many as their axis is long. The axis of a
///    vector may be out of range, and then means its only one.
///  - Variables aside, a tensor gets its value once at most, and before any operator reads it.
///  - No subgraph calls itself, even through others.
/// As in LiteRT, a tensor may never get a value, an input may be a constant, a shape signature may be of
/// another rank than its shape, and a tensor that is not constant may have an impossible shape.
void validate(const Model& model);

}  // namespace tqlint
