#pragma once

#include <vector>

#include "model/value.h"

namespace tqlint {

/// No file gives a layer an input at this position, but a simulation may: integer weights without blocks,
/// which stand in for its constant float ones. They are decoded only to be packed, so that memory never holds
/// all of a model's weights in float twice.
inline constexpr size_t rounded_weights_input = 4;

/// The first integers of a packed constant, as many as fill `shape`, in int8. Throws Unsupported.
Value unpack_integers(const Tensor& tensor, const Shape& shape);

/// A packed constant as kernels read it: as int8 or, with a scale for each block, as the floats that it
/// stands for. Throws InvalidOperator or Unsupported.
Value unpack_weights(const Subgraph& graph, const Tensor& tensor);

/// The real numbers that a dense constant of at most 8 bits stands for. Throws InvalidOperator or
/// Unsupported.
std::vector<float> real_weights(const Subgraph& graph, const Tensor& tensor);

/// Two values to a byte, the first in its low half. Each must fit four bits.
Bytes pack_weights(std::span<const int8_t> values);

}  // namespace tqlint
