#pragma once

#include <cstddef>

#include "dataset/elements.h"
#include "dataset/storage.h"
#include "model/types.h"

namespace tqlint {

/// A row-major array whose rows, the slices along its first axis, are read on demand.
struct Array {
  ElementType type;
  Shape shape;  ///< Of at least one dimension.
  Storage storage;

  size_t rows() const { return shape.front(); }
  size_t row_bytes() const { return element_count(std::span(shape).subspan(1)) * type.size; }
  Elements row(size_t index) const { return {type, storage.read(index * row_bytes(), row_bytes())}; }
};

}  // namespace tqlint
