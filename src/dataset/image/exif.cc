#include <algorithm>
#include <memory>

#include <libexif/exif-data.h>

#include "dataset/codec_library.h"
#include "dataset/image/codecs.h"

namespace tqlint {
namespace {

constexpr std::string_view exif_prefix("Exif\0\0", 6);

struct Libexif {
  SharedLibrary library = codec_library("libexif", 12);
  TQLINT_IMPORT(library, exif_data_new_from_data);
  TQLINT_IMPORT(library, exif_data_unref);
  TQLINT_IMPORT(library, exif_content_get_entry);
  TQLINT_IMPORT(library, exif_data_get_byte_order);
  TQLINT_IMPORT(library, exif_get_short);
};

/// 1 to 8. Data that is damaged or has no orientation counts as 1.
size_t orientation_in(std::span<const uint8_t> exif) {
  static const Libexif libexif;
  // libexif wants the prefix that JPEG has, which PNG and most WebP files lack.
  std::vector<uint8_t> block(exif.begin(), exif.end());
  if (!has_exif_prefix(exif)) {
    block.insert(block.begin(), exif_prefix.begin(), exif_prefix.end());
  }
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      libexif.exif_data_new_from_data(block.data(), block.size()), libexif.exif_data_unref);
  const ExifEntry* entry =
      data ? libexif.exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size < sizeof(ExifShort)) {
    return 1;
  }
  const size_t value = libexif.exif_get_short(entry->data, libexif.exif_data_get_byte_order(data.get()));
  return value >= 1 && value <= 8 ? value : 1;
}

}  // namespace

bool has_exif_prefix(std::span<const uint8_t> data) {
  return data.size() >= exif_prefix.size() && std::ranges::equal(data.first(exif_prefix.size()), exif_prefix);
}

Image upright(Image image, std::span<const uint8_t> exif) {
  const size_t orientation = exif.empty() ? 1 : orientation_in(exif);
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
