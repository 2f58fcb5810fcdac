#include <csetjmp>
#include <cstring>
#include <new>

#include <png.h>

#include "base/error.h"
#include "dataset/image/codecs.h"

namespace tqlint {
namespace {

/// libpng's simplified reader would correct the gamma, which no training pipeline does. The full one reports
/// a failure by a jump, as libjpeg does.
class Decoder {
 public:
  explicit Decoder(const Bytes& file) : rest_(file.view()) {
    if (info_ == nullptr) {
      png_destroy_read_struct(&state_, nullptr, nullptr);
      throw std::bad_alloc();
    }
    png_set_read_fn(state_, this, read);
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { png_destroy_read_struct(&state_, &info_, nullptr); }

  Image decode() {
    guarded([&] { png_read_info(state_, info_); });
    Image image = make_image(png_get_image_width(state_, info_), png_get_image_height(state_, info_), 3);
    std::vector<png_bytep> rows(image.height);
    for (size_t y = 0; y < rows.size(); ++y) {
      rows[y] = image.at(0, y);
    }
    guarded([&] {
      png_set_expand(state_);
      png_set_strip_16(state_);
      png_set_strip_alpha(state_);
      png_set_gray_to_rgb(state_);
      png_read_image(state_, rows.data());
    });
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    png_get_eXIf_1(state_, info_, &size, &exif);
    return upright(std::move(image), {exif, size});
  }

 private:
  /// `calls` must create nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(state_)) != 0) {
      fail("the PNG image is cut short or damaged: {}", message_);
    }
    calls();
  }

  [[noreturn]] static void jump(png_structp state, png_const_charp message) {
    static_cast<Decoder*>(png_get_error_ptr(state))->message_ = message;
    png_longjmp(state, 1);
  }

  static void ignore(png_structp /*state*/, png_const_charp /*warning*/) {}

  static void read(png_structp state, png_bytep into, size_t count) {
    std::span<const std::byte>& rest = static_cast<Decoder*>(png_get_io_ptr(state))->rest_;
    if (count > rest.size()) {
      png_error(state, "it ends early");
    }
    std::memcpy(into, rest.data(), count);
    rest = rest.subspan(count);
  }

  std::span<const std::byte> rest_;
  std::string message_;
  png_structp state_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, jump, ignore);
  png_infop info_ = png_create_info_struct(state_);
};

}  // namespace

Image decode_png(const Bytes& file) {
  return Decoder(file).decode();
}

Bytes encode_png(const Image& image) {
  png_image header{.version = PNG_IMAGE_VERSION,
                   .width = static_cast<png_uint_32>(image.width),
                   .height = static_cast<png_uint_32>(image.height),
                   .format = image.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::vector<uint8_t> file(size);
  if (png_image_write_to_memory(&header, file.data(), &size, 0, image.pixels.data(), 0, nullptr) == 0) {
    fail("the image cannot be saved as PNG: {}", header.message);
  }
  file.resize(size);
  return Bytes::of(std::move(file));
}

}  // namespace tqlint
