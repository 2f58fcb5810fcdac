#include <memory>

#include <webp/decode.h>
#include <webp/demux.h>

#include "base/error.h"
#include "dataset/image/codecs.h"

namespace tqlint {

Image decode_webp(const Bytes& file) {
  const WebPData data{file.as<uint8_t>().data(), file.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> parts(WebPDemux(&data), WebPDemuxDelete);
  // These iterators point into the file and own nothing. An animation counts as its first frame.
  WebPIterator frame{};
  WebPChunkIterator exif{};
  if (WebPDemuxGetFrame(parts.get(), 1, &frame) != 0) {
    Image image = make_image(frame.width, frame.height, 3);
    if (WebPDecodeRGBInto(frame.fragment.bytes, frame.fragment.size, image.pixels.data(), image.pixels.size(),
                          3 * frame.width) != nullptr) {
      WebPDemuxGetChunk(parts.get(), "EXIF", 1, &exif);
      return upright(std::move(image), {exif.chunk.bytes, exif.chunk.size});
    }
  }
  fail("the WebP image is cut short or damaged");
}

}  // namespace tqlint
