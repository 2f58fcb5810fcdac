#include "dataset/image/layout.h"

#include "dataset/fit.h"

namespace tqlint {

std::optional<ImageLayout> image_layout(const Shape& shape) {
  const auto is_side = [](int size) { return size > 1 || size == open_dimension; };
  if (shape.size() == 2 && is_side(shape[0]) && is_side(shape[1])) {
    return ImageLayout{shape[0], shape[1], 1};
  }
  if (shape.size() != 3 && shape.size() != 4) {
    return std::nullopt;
  }
  const std::span<const int> axes = std::span(shape).last(3);
  if ((axes[2] == 1 || axes[2] == 3) && is_side(axes[0]) && is_side(axes[1])) {
    return ImageLayout{axes[0], axes[1], axes[2]};
  }
  // [1,T,3] is a sequence of three sensors far more often than an image three pixels wide.
  if ((axes[0] == 1 || axes[0] == 3) && is_side(axes[1]) && is_side(axes[2]) && axes[2] != 3) {
    return ImageLayout{axes[1], axes[2], axes[0], axes[0] == 3};
  }
  return std::nullopt;
}

}  // namespace tqlint
