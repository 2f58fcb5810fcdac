#include <memory>

#include <webp/decode.h>
#include <webp/demux.h>

#include "base/error.h"
#include "dataset/codec_library.h"
#include "dataset/image/codecs.h"

namespace tqlint {
namespace {

// NOLINTBEGIN(readability-identifier-naming): the names are the library's.
struct Webp {
  SharedLibrary library = codec_library("libwebpdemux", 2);
  TQLINT_IMPORT(library, WebPDemuxInternal);
  TQLINT_IMPORT(library, WebPDemuxDelete);
  TQLINT_IMPORT(library, WebPDemuxGetFrame);
  TQLINT_IMPORT(library, WebPDemuxGetChunk);
  TQLINT_IMPORT(library, WebPDecodeRGBInto);
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

Image decode_webp(const Bytes& file) {
  static const Webp webp;
  const WebPData data{file.as<uint8_t>().data(), file.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> parts(
      webp.WebPDemuxInternal(&data, 0, nullptr, WEBP_DEMUX_ABI_VERSION), webp.WebPDemuxDelete);
  // These iterators point into the file and own nothing. An animation counts as its first frame.
  WebPIterator frame{};
  WebPChunkIterator exif{};
  if (webp.WebPDemuxGetFrame(parts.get(), 1, &frame) != 0) {
    Image image = make_image(frame.width, frame.height, 3);
    if (webp.WebPDecodeRGBInto(frame.fragment.bytes, frame.fragment.size, image.pixels.data(),
                               image.pixels.size(), 3 * frame.width) != nullptr) {
      webp.WebPDemuxGetChunk(parts.get(), "EXIF", 1, &exif);
      return upright(std::move(image), {exif.chunk.bytes, exif.chunk.size});
    }
  }
  fail("the WebP image is cut short or damaged");
}

}  // namespace tqlint
