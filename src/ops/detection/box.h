#pragma once

#include <algorithm>

namespace tqlint {

/// A box by its corners, in the order in which tensors hold them.
struct Box {
  float top = 0;
  float left = 0;
  float bottom = 0;
  float right = 0;

  float area() const { return (bottom - top) * (right - left); }
};

/// Intersection over union; 0 if either box has no area.
inline float overlap(const Box& a, const Box& b) {
  if (a.area() <= 0 || b.area() <= 0) {
    return 0;
  }
  const float height = std::max(std::min(a.bottom, b.bottom) - std::max(a.top, b.top), 0.F);
  const float width = std::max(std::min(a.right, b.right) - std::max(a.left, b.left), 0.F);
  return height * width / (a.area() + b.area() - height * width);
}

}  // namespace tqlint
