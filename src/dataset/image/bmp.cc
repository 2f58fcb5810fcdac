#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "base/error.h"
#include "dataset/image/codecs.h"
#include "dataset/little_endian.h"

namespace tqlint {
namespace {

constexpr size_t file_header_size = 14;
constexpr size_t info_header_size = 40;  // BITMAPINFOHEADER; later versions only add to it
constexpr uint64_t plain = 0;
constexpr uint64_t bit_fields = 3;

using Masks = std::array<uint64_t, 3>;

struct Header {
  size_t width = 0;
  size_t height = 0;
  bool top_down = false;
  size_t bits = 0;  ///< Per pixel.
  size_t palette_offset = 0;
  size_t pixels_offset = 0;
  Masks masks{0xFF0000, 0xFF00, 0xFF};

  size_t row_bytes() const { return (width * bits + 31) / 32 * 4; }
};

Header read_header(const Bytes& file) {
  const size_t info_size = little_endian(file, file_header_size, 4);
  const int64_t height = static_cast<int32_t>(little_endian(file, 22, 4));
  Header header{.width = little_endian(file, 18, 4),
                .height = static_cast<size_t>(std::abs(height)),
                .top_down = height < 0,
                .bits = little_endian(file, 28, 2),
                .palette_offset = file_header_size + info_size,
                .pixels_offset = little_endian(file, 10, 4)};
  const uint64_t compression = little_endian(file, 30, 4);
  const bool known_depth = header.bits == 24 || (std::has_single_bit(header.bits) && header.bits <= 32);
  if (info_size < info_header_size || !known_depth || (compression != plain && compression != bit_fields)) {
    fail("the BMP image is compressed, of an OS/2 kind, or damaged; convert it to PNG");
  }
  if (compression == bit_fields) {
    header.masks = {little_endian(file, 54, 4), little_endian(file, 58, 4), little_endian(file, 62, 4)};
  } else if (header.bits == 16) {
    header.masks = {0x7C00, 0x3E0, 0x1F};
  }
  const size_t available = file.size() - std::min(file.size(), header.pixels_offset);
  if (header.height > available / std::max<size_t>(1, header.row_bytes())) {
    fail("the BMP image is cut short");
  }
  return header;
}

/// The pixel as a number that the masks apply to.
uint64_t colour_at(const Bytes& file, const Header& header, size_t row_offset, size_t x) {
  const size_t bit = x * header.bits;
  if (header.bits > 8) {
    return little_endian(file, row_offset + bit / 8, header.bits / 8);
  }
  const uint64_t byte = little_endian(file, row_offset + bit / 8, 1);
  const uint64_t index = (byte >> (8 - header.bits - bit % 8)) & ((1U << header.bits) - 1);
  return little_endian(file, header.palette_offset + 4 * index, 3);
}

}  // namespace

Image decode_bmp(const Bytes& file) {
  const Header header = read_header(file);
  Image image = make_image(header.width, header.height, 3);
  for (size_t row = 0; row < header.height; ++row) {
    const size_t y = header.top_down ? row : header.height - 1 - row;
    for (size_t x = 0; x < header.width; ++x) {
      const uint64_t colour = colour_at(file, header, header.pixels_offset + row * header.row_bytes(), x);
      std::ranges::transform(header.masks, image.at(x, y),
                             [&](uint64_t mask) { return mask == 0 ? 0 : (colour & mask) * 255 / mask; });
    }
  }
  return image;
}

}  // namespace tqlint
