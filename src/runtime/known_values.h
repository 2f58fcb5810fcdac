#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "model/value.h"
#include "ops/definition.h"

namespace tqlint {

/// What is known of each tensor of a subgraph before it runs: nothing, its shape (a value with null data),
/// or its elements too.
using KnownValues = std::vector<std::optional<Value>>;

/// Knows the constants, and the shapes of the variable tensors.
KnownValues initially_known(const Subgraph& graph);

/// An operator with these inputs (null where left out) and, if it has a shape rule, the shapes that it gives.
/// Throws what the shape rule throws.
Node shaped_node(const Model& model, Place place, Rounding rounding, std::span<const Value* const> inputs);

/// Works out an operator's output shapes and records them, or returns nothing if only running tells.
std::optional<Node> infer_output_shapes(const Model& model, Place place, Rounding rounding,
                                        KnownValues& known);

/// Whether the outputs follow from what is known of the inputs, as with shape arithmetic or float16 weights.
bool can_fold(const Node& node);

/// Runs an operator that `can_fold`, and records its outputs.
void fold(const Node& node, KnownValues& known);

/// The operator's kernel. Throws Unsupported if tqlint has none for it, or what its preparation throws.
Kernel prepare_kernel(const Node& node);

}  // namespace tqlint
