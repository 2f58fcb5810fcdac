#pragma once

#include "base/bytes.h"
#include "dataset/image/image.h"

namespace tqlint {

// Each gives upright RGB, or throws an Error that says what is wrong but not with which file.
Image decode_jpeg(const Bytes& file);
Image decode_png(const Bytes& file);
Image decode_webp(const Bytes& file);
Image decode_bmp(const Bytes& file);

Bytes encode_png(const Image& image);

/// Whether the data starts as the EXIF segment of a JPEG file does.
bool has_exif_prefix(std::span<const uint8_t> data);

/// Turns an image as the orientation in its EXIF data says, which may be empty or lack the prefix.
Image upright(Image image, std::span<const uint8_t> exif);

}  // namespace tqlint
