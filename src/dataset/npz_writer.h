#pragma once

#include <span>
#include <string>

#include "dataset/elements.h"

namespace tqlint {

struct NamedArray {
  std::string name;  ///< In ASCII.
  Elements elements;
  Shape shape;
};

/// The bytes of a .npz file, uncompressed and with no date. Throws Error beyond 4 GB or 65,535 arrays.
Bytes npz_file(std::span<const NamedArray> arrays);

}  // namespace tqlint
