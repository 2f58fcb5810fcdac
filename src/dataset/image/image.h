#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace tqlint {

/// The most pixels that one image may have.
inline constexpr size_t max_image_pixels = 250'000'000;

/// Rows from the top, with the channels of a pixel together: grey, or red, green and blue.
struct Image {
  size_t width = 0;
  size_t height = 0;
  size_t channels = 3;
  std::vector<uint8_t> pixels;

  uint8_t* at(size_t x, size_t y) { return &pixels[(y * width + x) * channels]; }
  const uint8_t* at(size_t x, size_t y) const { return &pixels[(y * width + x) * channels]; }
};

/// A black image. Throws Error if it is empty or over the limit.
Image make_image(size_t width, size_t height, size_t channels);

/// Decodes a JPEG, PNG, WebP or BMP file, whatever its name, to upright RGB without alpha.
/// Throws Error, naming the file.
Image read_image(const std::string& path);

/// The luma of an RGB image, by ITU-R BT.601.
Image to_grey(const Image& image);

}  // namespace tqlint
