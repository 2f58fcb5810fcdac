#include <array>
#include <csetjmp>
#include <cstdio>

// clang-format off: jerror.h needs the configuration that jpeglib.h includes.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "base/error.h"
#include "dataset/image/codecs.h"

namespace tqlint {
namespace {

constexpr int exif_marker = JPEG_APP0 + 1;

/// libjpeg reports a failure by a callback that must not return, and C frames may not pass an exception on.
/// So the callback jumps back to `guarded`, which throws.
class JpegDecoder {
 public:
  JpegDecoder() {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = jump;
    errors_.emit_message = warn;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder(JpegDecoder&&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  JpegDecoder& operator=(JpegDecoder&&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&state_); }

  Image decode(const Bytes& file) {
    guarded([&] {
      jpeg_create_decompress(&state_);
      jpeg_mem_src(&state_, file.as<unsigned char>().data(), file.size());
      jpeg_save_markers(&state_, exif_marker, 0xFFFF);
      jpeg_read_header(&state_, TRUE);
    });
    const bool inks = state_.num_components == 4;
    state_.out_color_space = inks ? JCS_CMYK : JCS_RGB;
    Image image = make_image(state_.image_width, state_.image_height, inks ? 4 : 3);
    guarded([&] {
      jpeg_start_decompress(&state_);
      while (state_.output_scanline < state_.output_height) {
        JSAMPROW row = image.at(0, state_.output_scanline);
        jpeg_read_scanlines(&state_, &row, 1);
      }
    });
    return upright(inks ? from_inks(image) : std::move(image), exif());
  }

 private:
  /// `calls` must create nothing that has a destructor.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(return_point_) != 0) {
      fail("the JPEG image cannot be read: {}", message_.data());
    }
    calls();
  }

  [[noreturn]] static void jump(j_common_ptr state) {
    auto* self = static_cast<JpegDecoder*>(state->client_data);
    state->err->format_message(state, self->message_.data());
    std::longjmp(self->return_point_, 1);
  }

  /// libjpeg would only warn of lost pixels, and paint them grey.
  static void warn(j_common_ptr state, int /*level*/) {
    const int code = state->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE) {
      jump(state);
    }
  }

  /// CMYK is stored as Adobe's programs write it, with 255 for no ink.
  static Image from_inks(const Image& cmyk) {
    Image rgb = make_image(cmyk.width, cmyk.height, 3);
    for (size_t i = 0; i < rgb.pixels.size(); ++i) {
      const uint8_t* inks = &cmyk.pixels[i / 3 * 4];
      rgb.pixels[i] = (inks[i % 3] * inks[3] + 127) / 255;
    }
    return rgb;
  }

  std::span<const uint8_t> exif() const {
    for (const jpeg_marker_struct* marker = state_.marker_list; marker != nullptr; marker = marker->next) {
      const std::span<const uint8_t> data(marker->data, marker->data_length);
      if (has_exif_prefix(data)) {
        return data;
      }
    }
    return {};
  }

  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf return_point_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

}  // namespace

Image decode_jpeg(const Bytes& file) {
  return JpegDecoder().decode(file);
}

}  // namespace tqlint
