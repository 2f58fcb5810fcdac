#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "ops/kernel.h"
#include "ops/node.h"

// Indices that are known only as the model runs.

namespace tqlint {

/// Throws InvalidOperator unless the operand is int16, int32 or int64.
void require_index_type(const Operand& operand, std::string_view role);

/// The elements of an input of such a type, widened in scratch memory where need be.
std::span<const int64_t> read_indices(const Call& call, size_t input);

/// Throws KernelFailure unless the index lies within an axis of this size.
size_t checked_index(int64_t index, int size);

/// Where the slice at `coordinates` comes among the slices over as many leading axes of `shape`.
/// Throws KernelFailure if there is no such slice.
size_t slice_number(std::span<const int64_t> coordinates, const Shape& shape);

}  // namespace tqlint
