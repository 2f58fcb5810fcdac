#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "base/bytes.h"
#include "model/types.h"

namespace tqlint {

/// A number as a file stores it.
struct ElementType {
  enum class Kind : uint8_t { boolean, signed_integer, unsigned_integer, real };

  Kind kind = Kind::real;
  size_t size = 4;       ///< In bytes: 1, 2, 4 or 8.
  bool swapped = false;  ///< Whether the byte order is the opposite of this machine's.
};

inline constexpr ElementType stored_uint8{ElementType::Kind::unsigned_integer, 1};
inline constexpr ElementType stored_float32{ElementType::Kind::real, 4};
inline constexpr ElementType stored_float64{ElementType::Kind::real, 8};

/// How a value of float32, an integer type or bool lies in memory.
ElementType stored_type(TensorType type);

/// NumPy's name for it: "uint8", "float64".
std::string name_of(ElementType type);

/// Numbers in row-major order, at any alignment.
struct Elements {
  ElementType type;
  Bytes bytes;

  size_t count() const { return bytes.size() / type.size; }
};

/// `into` has a place for each element. A long double holds every stored number exactly.
void convert(const Elements& elements, std::span<float> into);
void convert(const Elements& elements, std::span<long double> into);

/// The transpose of a matrix whose rows have `columns` elements.
Elements transposed(const Elements& elements, size_t columns);

}  // namespace tqlint
