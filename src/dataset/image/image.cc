#include "dataset/image/image.h"

#include "base/error.h"
#include "base/text.h"
#include "dataset/foreign.h"
#include "dataset/image/codecs.h"
#include "dataset/storage.h"

namespace tqlint {
namespace {

Image decode(const Bytes& file) {
  const std::string_view start = file.text();
  if (start.starts_with("\xFF\xD8")) {
    return decode_jpeg(file);
  }
  if (start.starts_with("\x89PNG")) {
    return decode_png(file);
  }
  if (start.starts_with("RIFF") && start.find("WEBP") == 8) {
    return decode_webp(file);
  }
  if (start.starts_with("BM")) {
    return decode_bmp(file);
  }
  fail("{}", describe_foreign(file).value_or("this is not a JPEG, PNG, WebP or BMP image"));
}

}  // namespace

Image make_image(size_t width, size_t height, size_t channels) {
  if (width == 0 || height == 0) {
    fail("the image has no pixels");
  }
  if (width > max_image_pixels / height) {
    fail("{}x{} is over the limit on image size of {}", width, height, counted(max_image_pixels, "pixel"));
  }
  return {width, height, channels, std::vector<uint8_t>(width * height * channels)};
}

Image read_image(const std::string& path) {
  const Storage storage = open_storage(path);
  const Bytes file = storage.read(0, storage.size());
  try {
    return decode(file);
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

Image to_grey(const Image& image) {
  Image grey = make_image(image.width, image.height, 1);
  for (size_t i = 0; i < grey.pixels.size(); ++i) {
    const uint8_t* rgb = &image.pixels[3 * i];
    grey.pixels[i] = (19595U * rgb[0] + 38470U * rgb[1] + 7471U * rgb[2] + 32768U) >> 16U;
  }
  return grey;
}

}  // namespace tqlint
