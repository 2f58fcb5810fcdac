#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "ops/node.h"

// What operators that move elements ask of their operands. `role` names an operand in messages.

namespace tqlint {

/// int8, uint8 or int16: the types of quantized activations.
bool is_narrow_integer(TensorType type);

/// The bytes in an element of an output. Throws Unsupported for strings, variants and packed types.
size_t output_element_size(const Node& node, size_t output = 0);

/// The same for elements that go from an input to an output. Also throws Unsupported if their types differ.
size_t moved_element_size(const Node& node, size_t input = 0, size_t output = 0);

/// An operand's one scale and zero point, unchecked. As in LiteRT, both are 0 if it has none or several.
Affine stated_affine(const Operand& operand);

/// Throws InvalidOperator if two quantized operands differ in scale or zero point.
void require_same_scale(const Operand& first, const Operand& second);

/// Throws SizeMismatch, or InvalidOperator if even the rank is wrong.
void require_shape(const Operand& operand, const Shape& shape, std::string_view role);

/// The values of a known operand that must have exactly this shape.
std::vector<int> ints_shaped(const Operand& operand, const Shape& shape, std::string_view role);

/// The shape that a known vector spells out.
Shape shape_from(const Operand& operand);

/// The stored rank of an input, for version rules; 0 if there is no such input.
int input_rank(const Subgraph& graph, const Operator& op, size_t position = 0);

}  // namespace tqlint
