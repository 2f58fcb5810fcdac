#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schema/codes_generated.h"

namespace tqlint {

using OpCode = schema::BuiltinOperator;
using TensorType = schema::TensorType;

/// Dimensions, outermost first. Empty for a scalar.
using Shape = std::vector<int>;

/// "CONV_2D", or "OPERATOR_300" for a code newer than the schema.
std::string name_of(OpCode code);

/// "float32", "int8".
std::string name_of(TensorType type);

/// Bytes per element; 0 where there is no whole number (strings, variants, types under 8 bits).
/// A resource is the int32 that identifies it.
size_t element_size(TensorType type);

/// The product of the dimensions, or nothing if one is negative or the product passes 2^62.
std::optional<size_t> checked_element_count(std::span<const int> shape);

/// The product of dimensions that are known to be sound.
inline size_t element_count(std::span<const int> shape) {
  size_t count = 1;
  for (const int dimension : shape) {
    count *= static_cast<size_t>(dimension);
  }
  return count;
}

/// "[1,20,3]".
std::string to_string(std::span<const int> shape);

}  // namespace tqlint
