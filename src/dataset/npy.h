#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "dataset/array.h"
#include "dataset/storage.h"

namespace tqlint {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// The file is a sound array, but of objects, text or records.
class NotNumbers : public Error {
 public:
  using Error::Error;
};

/// Reads a NumPy .npy file; a scalar becomes an array of one. Throws Error, naming `name`.
Array read_npy(const Storage& file, const std::string& name);

/// The bytes of a .npy file. `shape` must have as many elements as `elements`.
Bytes npy_file(const Elements& elements, const Shape& shape);

}  // namespace tqlint
