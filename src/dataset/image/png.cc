#include <csetjmp>
#include <cstring>
#include <new>

#include <png.h>

#include "base/error.h"
#include "dataset/codec_library.h"
#include "dataset/image/codecs.h"

namespace tqlint {
namespace {

struct Libpng {
  SharedLibrary library = codec_library("libpng16", 16);
  TQLINT_IMPORT(library, png_create_info_struct);
  TQLINT_IMPORT(library, png_create_read_struct);
  TQLINT_IMPORT(library, png_destroy_read_struct);
  TQLINT_IMPORT(library, png_error);
  TQLINT_IMPORT(library, png_get_eXIf_1);  // NOLINT(readability-identifier-naming): the library's name.
  TQLINT_IMPORT(library, png_get_error_ptr);
  TQLINT_IMPORT(library, png_get_image_height);
  TQLINT_IMPORT(library, png_get_image_width);
  TQLINT_IMPORT(library, png_get_io_ptr);
  TQLINT_IMPORT(library, png_image_write_to_memory);
  TQLINT_IMPORT(library, png_longjmp);
  TQLINT_IMPORT(library, png_read_image);
  TQLINT_IMPORT(library, png_read_info);
  TQLINT_IMPORT(library, png_set_expand);
  TQLINT_IMPORT(library, png_set_gray_to_rgb);
  TQLINT_IMPORT(library, png_set_longjmp_fn);
  TQLINT_IMPORT(library, png_set_read_fn);
  TQLINT_IMPORT(library, png_set_strip_16);
  TQLINT_IMPORT(library, png_set_strip_alpha);
};

const Libpng& libpng() {
  static const Libpng loaded;
  return loaded;
}

/// libpng's simplified reader would correct the gamma, which no training pipeline does. The full one reports
/// a failure by a jump, as libjpeg does.
class PngDecoder {
 public:
  explicit PngDecoder(const Bytes& file) : rest_(file.view()) {
    if (info_ == nullptr) {
      libpng().png_destroy_read_struct(&state_, nullptr, nullptr);
      throw std::bad_alloc();
    }
    libpng().png_set_read_fn(state_, this, read);
  }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;
  ~PngDecoder() { libpng().png_destroy_read_struct(&state_, &info_, nullptr); }

  Image decode() {
    guarded([&] { libpng().png_read_info(state_, info_); });
    Image image = make_image(libpng().png_get_image_width(state_, info_),
                             libpng().png_get_image_height(state_, info_), 3);
    std::vector<png_bytep> rows(image.height);
    for (size_t y = 0; y < rows.size(); ++y) {
      rows[y] = image.at(0, y);
    }
    guarded([&] {
      libpng().png_set_expand(state_);
      libpng().png_set_strip_16(state_);
      libpng().png_set_strip_alpha(state_);
      libpng().png_set_gray_to_rgb(state_);
      libpng().png_read_image(state_, rows.data());
    });
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    libpng().png_get_eXIf_1(state_, info_, &size, &exif);
    return upright(std::move(image), {exif, size});
  }

 private:
  /// `calls` must create nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(*libpng().png_set_longjmp_fn(state_, std::longjmp, sizeof(std::jmp_buf))) != 0) {
      fail("the PNG image is cut short or damaged: {}", message_);
    }
    calls();
  }

  static void jump(png_structp state, png_const_charp message) {
    static_cast<PngDecoder*>(libpng().png_get_error_ptr(state))->message_ = message;
    libpng().png_longjmp(state, 1);
  }

  static void ignore(png_structp /*state*/, png_const_charp /*warning*/) {}

  static void read(png_structp state, png_bytep into, size_t count) {
    std::span<const std::byte>& rest = static_cast<PngDecoder*>(libpng().png_get_io_ptr(state))->rest_;
    if (count > rest.size()) {
      libpng().png_error(state, "it ends early");
    }
    std::memcpy(into, rest.data(), count);
    rest = rest.subspan(count);
  }

  std::span<const std::byte> rest_;
  std::string message_;
  png_structp state_ = libpng().png_create_read_struct(PNG_LIBPNG_VER_STRING, this, jump, ignore);
  png_infop info_ = libpng().png_create_info_struct(state_);
};

}  // namespace

Image decode_png(const Bytes& file) {
  return PngDecoder(file).decode();
}

Bytes encode_png(const Image& image) {
  png_image header{.version = PNG_IMAGE_VERSION,
                   .width = static_cast<png_uint_32>(image.width),
                   .height = static_cast<png_uint_32>(image.height),
                   .format = image.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::vector<uint8_t> file(size);
  if (libpng().png_image_write_to_memory(&header, file.data(), &size, 0, image.pixels.data(), 0, nullptr) ==
      0) {
    fail("the image cannot be saved as PNG: {}", header.message);
  }
  file.resize(size);
  return Bytes::of(std::move(file));
}

}  // namespace tqlint
