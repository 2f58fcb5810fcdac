#include <cstdlib>
#include <memory>
#include <new>

#include <spng.h>

#include "base/error.h"
#include "dataset/image/codecs.h"

namespace tqlint {
namespace {

using Context = std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)>;

Context make_context(int flags) {
  Context context(spng_ctx_new(flags), spng_ctx_free);
  if (!context) {
    throw std::bad_alloc();
  }
  return context;
}

void check(int status) {
  if (status != 0) {
    fail("the PNG image is cut short or damaged: {}", spng_strerror(status));
  }
}

}  // namespace

Image decode_png(const Bytes& file) {
  const Context context = make_context(0);
  check(spng_set_png_buffer(context.get(), file.data(), file.size()));
  spng_ihdr header{};
  check(spng_get_ihdr(context.get(), &header));
  Image image = make_image(header.width, header.height, 3);
  check(spng_decode_image(context.get(), image.pixels.data(), image.pixels.size(), SPNG_FMT_RGB8, 0));
  spng_exif exif{};
  if (spng_get_exif(context.get(), &exif) != 0) {
    return image;
  }
  return upright(std::move(image), {reinterpret_cast<const uint8_t*>(exif.data), exif.length});
}

Bytes encode_png(const Image& image) {
  const Context context = make_context(SPNG_CTX_ENCODER);
  const uint8_t colour_type = image.channels == 1 ? SPNG_COLOR_TYPE_GRAYSCALE : SPNG_COLOR_TYPE_TRUECOLOR;
  spng_ihdr header{.width = static_cast<uint32_t>(image.width),
                   .height = static_cast<uint32_t>(image.height),
                   .bit_depth = 8,
                   .color_type = colour_type};
  check(spng_set_option(context.get(), SPNG_ENCODE_TO_BUFFER, 1));
  check(spng_set_ihdr(context.get(), &header));
  check(spng_encode_image(context.get(), image.pixels.data(), image.pixels.size(), SPNG_FMT_PNG,
                          SPNG_ENCODE_FINALIZE));
  size_t size = 0;
  int status = 0;
  const std::shared_ptr<void> buffer(spng_get_png_buffer(context.get(), &size, &status), std::free);
  check(status);
  return {buffer, {static_cast<const std::byte*>(buffer.get()), size}};
}

}  // namespace tqlint
