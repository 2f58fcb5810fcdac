#pragma once

#include "base/bytes.h"
#include "dataset/image/image.h"

namespace tqlint {

// Each gives upright RGB, or throws an Error that says what is wrong but not with which file.
Image decode_jpeg(const Bytes& file);
Image decode_png(const Bytes& file);
Image decode_bmp(const Bytes& file);

Bytes encode_png(const Image& image);

/// Turns an image as the orientation in its EXIF data says. `exif` starts at the TIFF header.
Image upright(Image image, std::span<const uint8_t> exif);

}  // namespace tqlint
