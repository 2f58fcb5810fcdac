#include <mutex>
#include <unordered_map>

#include "base/error.h"
#include "dataset/fit.h"
#include "dataset/image/layout.h"
#include "dataset/image/resize.h"
#include "dataset/readers.h"

namespace tqlint {
namespace {

/// Each stage reads every sample again, and a photo can take longer to decode than the model to run.
constexpr size_t most_cached_bytes = size_t{64} << 20U;

class ImageSource final : public Source {
 public:
  ImageSource(std::vector<std::string> paths, const ImageLayout& layout, Resize how, SourceFacts facts)
      : Source(std::move(facts)), paths_(std::move(paths)), layout_(layout), how_(how) {}

  Elements read(size_t row) const override {
    std::unique_lock lock(mutex_);
    if (const auto cached = cache_.find(row); cached != cache_.end()) {
      return {stored_uint8, cached->second};
    }
    lock.unlock();
    const Bytes pixels = decode(paths_[row]);
    lock.lock();
    if ((cache_.size() + 1) * pixels.size() <= most_cached_bytes) {
      cache_.emplace(row, pixels);
    }
    return {stored_uint8, pixels};
  }

  Dataset::Position position(size_t row) const override { return {row, paths_[row]}; }

 private:
  Bytes decode(const std::string& path) const {
    Image image = read_image(path);
    if (layout_.channels == 1) {
      image = to_grey(image);
    }
    image = resized(std::move(image), layout_.width, layout_.height, how_);
    if (layout_.channels_first) {
      return transposed({stored_uint8, Bytes::of(std::move(image.pixels))}, image.channels).bytes;
    }
    return Bytes::of(std::move(image.pixels));
  }

  std::vector<std::string> paths_;
  ImageLayout layout_;
  Resize how_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<size_t, Bytes> cache_;
};

}  // namespace

SharedSource open_images(std::vector<std::string> paths, SourceFacts facts, const Destination& destination) {
  // An input that takes no image gets them as they are, for the rules to describe.
  ImageLayout layout =
      image_layout(destination.shape).value_or(ImageLayout{open_dimension, open_dimension, 3});
  if (layout.height == open_dimension || layout.width == open_dimension) {
    const Image first = read_image(paths.front());
    layout.height = layout.height == open_dimension ? static_cast<int>(first.height) : layout.height;
    layout.width = layout.width == open_dimension ? static_cast<int>(first.width) : layout.width;
  }
  if (static_cast<size_t>(layout.height) * layout.width > max_image_pixels) {
    fail("{}: the input '{}' takes {}x{} pixels, which is over the limit on image size", facts.file,
         destination.name, layout.width, layout.height);
  }
  const Resize how = destination.preprocessing.resize;
  const int count = row_count(paths.size(), facts.file);
  facts.shape = {count, layout.height, layout.width, layout.channels};
  facts.steps = {fmt::format("decode to {}, 0..255", layout.channels == 1 ? "grey" : "RGB"),
                 describe_resize(layout.width, layout.height, how)};
  if (layout.channels_first) {
    facts.shape = {count, layout.channels, layout.height, layout.width};
    facts.steps.emplace_back("put the channels first");
  }
  facts.stored_shape = facts.shape;
  facts.stored_type = name_of(stored_uint8);
  facts.images = true;
  return std::make_shared<ImageSource>(std::move(paths), layout, how, std::move(facts));
}

}  // namespace tqlint
