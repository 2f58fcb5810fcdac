#include "dataset/image/layout.h"

#include "dataset/fit.h"

namespace tqlint {
namespace {

/// With no axis for channels, [1,50,3] is a sequence of three sensors and not a very narrow image.
constexpr int narrowest_bare_image = 8;

bool are_sides(int height, int width, int least) {
  const auto is_side = [&](int size) { return size >= least || size == open_dimension; };
  return is_side(height) && is_side(width);
}

}  // namespace

std::optional<ImageLayout> image_layout(const Shape& shape) {
  if (shape.size() == 3 || shape.size() == 4) {
    const std::span<const int> axes = std::span(shape).last(3);
    if ((axes[2] == 1 || axes[2] == 3) && are_sides(axes[0], axes[1], 2)) {
      return ImageLayout{axes[0], axes[1], axes[2]};
    }
    const bool has_channels_first = axes[0] == 3 || (axes[0] == 1 && shape.size() == 4);
    if (has_channels_first && are_sides(axes[1], axes[2], 2)) {
      return ImageLayout{axes[1], axes[2], axes[0], axes[0] == 3};
    }
  }
  if (shape.size() == 2 || (shape.size() == 3 && shape.front() == 1)) {
    const std::span<const int> axes = std::span(shape).last(2);
    if (are_sides(axes[0], axes[1], narrowest_bare_image)) {
      return ImageLayout{axes[0], axes[1], 1};
    }
  }
  return std::nullopt;
}

}  // namespace tqlint
