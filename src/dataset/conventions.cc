#include "dataset/conventions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "dataset/metadata.h"

namespace tqlint {
namespace {

namespace format = schema::metadata;

bool is_sound(const Normalization& normalization, const Shape& shape) {
  const auto& [mean, deviation, to_bgr] = normalization;
  const auto sound = [&](const std::vector<float>& values) {
    const bool fits = values.size() == 1 || (values.size() == 3 && channel_axis(shape, 3));
    return fits && std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
  };
  return sound(mean) && sound(deviation) && std::ranges::count(deviation, 0) == 0;
}

}  // namespace

std::span<const Preset> presets() {
  static const std::array<Preset, 3> all{{
      {"keras-tf", {{127.5}, {127.5}}},
      {"keras-caffe", {{103.939F, 116.779F, 123.68F}, {1}, true}},
      {"torchvision", {{123.675F, 116.28F, 103.53F}, {58.395F, 57.12F, 57.375F}}},
  }};
  return all;
}

std::optional<Normalization> declared_normalization(const Model& model, Place input) {
  const Declarations declarations(model);
  const format::Tensor* described = declarations.input(input);
  std::optional<Normalization> found = described == nullptr ? std::nullopt : normalization_of(*described);
  return found && is_sound(*found, model.tensor(input).shape) ? found : std::nullopt;
}

bool is_declared_image(const Model& model, Place input) {
  const Declarations declarations(model);
  const format::Content* content = declarations.content(input);
  if (content == nullptr) {
    // MediaPipe Tasks goes by the shape then.
    return model.tensor(input).shape.size() == 4 && declared_normalization(model, input);
  }
  return content->kind_type() == format::ContentKind::Image;
}

bool is_uniform(const Normalization& normalization) {
  const auto are_alike = [](const std::vector<float>& values) {
    return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
  };
  return are_alike(normalization.mean) && are_alike(normalization.deviation);
}

}  // namespace tqlint
