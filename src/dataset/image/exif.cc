#include <algorithm>

#include "dataset/image/codecs.h"

namespace tqlint {
namespace {

/// The orientation tag of the first directory: 1 to 8. Data that is damaged or has none counts as 1.
size_t orientation_in(std::span<const uint8_t> exif) {
  constexpr size_t orientation_tag = 0x112;
  constexpr size_t entry_size = 12;
  const auto field = [&](size_t offset, size_t size) {
    size_t value = 0;
    for (size_t i = 0; i < size && offset + size <= exif.size(); ++i) {
      value = (value << 8U) | exif[exif[0] == 'M' ? offset + i : offset + size - 1 - i];
    }
    return value;
  };
  const size_t directory = field(4, 4);
  for (size_t i = 0; i < field(directory, 2); ++i) {
    const size_t entry = directory + 2 + i * entry_size;
    if (field(entry, 2) == orientation_tag) {
      const size_t value = field(entry + 8, 2);
      return value >= 1 && value <= 8 ? value : 1;
    }
  }
  return 1;
}

}  // namespace

Image upright(Image image, std::span<const uint8_t> exif) {
  const size_t orientation = orientation_in(exif);
  if (orientation == 1) {
    return image;
  }
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image turned = transposed ? make_image(image.height, image.width, image.channels)
                            : make_image(image.width, image.height, image.channels);
  for (size_t y = 0; y < image.height; ++y) {
    const size_t down = from_bottom ? image.height - 1 - y : y;
    for (size_t x = 0; x < image.width; ++x) {
      const size_t across = from_right ? image.width - 1 - x : x;
      std::copy_n(image.at(x, y), image.channels,
                  transposed ? turned.at(down, across) : turned.at(across, down));
    }
  }
  return turned;
}

}  // namespace tqlint
