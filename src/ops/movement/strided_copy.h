#pragma once

#include <cstddef>
#include <vector>

#include "ops/movement/strided_view.h"

namespace tqlint {

/// Copies the elements of one view to those of another, in as few and as long runs as the two allow.
class StridedCopy {
 public:
  /// One loop of the copy. Strides are in bytes.
  struct Loop {
    ptrdiff_t count = 1;
    ptrdiff_t from = 0;
    ptrdiff_t to = 0;
  };

  /// The two innermost loops, and the bytes that each of their steps copies.
  struct Plane {
    Loop rows;
    Loop columns;
    size_t run = 0;
  };

  /// Apart from axes of size 1, the views have the same sizes. They share no element.
  StridedCopy(const StridedView& from, const StridedView& to, size_t element_bytes);

  void operator()(const std::byte* from, std::byte* to) const;

 private:
  void copy_within(size_t depth, const std::byte* from, std::byte* to) const;

  std::vector<Loop> outer_;  // Outermost first.
  Plane plane_;
  void (*copy_plane_)(Plane, const std::byte*, std::byte*) = nullptr;  // Null if there is nothing to copy.
  ptrdiff_t from_offset_;
  ptrdiff_t to_offset_;
};

}  // namespace tqlint
