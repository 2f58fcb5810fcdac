#include "dataset/conventions.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "dataset/metadata.h"

namespace tqlint {
namespace {

namespace format = schema::metadata;

std::optional<Normalization> normalization_of(const format::Tensor& input) {
  for (size_t i = 0; const format::Step* step = element(input.steps(), i); ++i) {
    const format::Scaling* scaling = step->kind_as_Scaling();
    if (scaling != nullptr && scaling->mean() != nullptr && scaling->deviation() != nullptr) {
      return Normalization{{scaling->mean()->begin(), scaling->mean()->end()},
                           {scaling->deviation()->begin(), scaling->deviation()->end()}};
    }
  }
  return std::nullopt;
}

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

}  // namespace tqlint
