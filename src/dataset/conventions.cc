#include "dataset/conventions.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "schema/metadata_generated.h"

namespace tqlint {
namespace {

namespace format = schema::metadata;

template <class T>
const T* element(const flatbuffers::Vector<flatbuffers::Offset<T>>* items, size_t index) {
  return items != nullptr && index < items->size() ? items->Get(index) : nullptr;
}

std::optional<Normalization> normalization_of(const format::Input& input) {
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
  const auto entry = std::ranges::find(model.metadata, "TFLITE_METADATA", &Metadata::name);
  if (entry == model.metadata.end()) {
    return std::nullopt;
  }
  const std::span<const uint8_t> stored = entry->data.as<uint8_t>();
  const std::vector<uint8_t> aligned(stored.begin(), stored.end());
  flatbuffers::Verifier verifier(aligned.data(), aligned.size());
  if (!format::VerifyRootBuffer(verifier)) {
    return std::nullopt;
  }
  const std::vector<int>& inputs = model.subgraphs[input.subgraph].inputs;
  const size_t position = std::ranges::find(inputs, input.index) - inputs.begin();
  const format::Graph* graph = element(format::GetRoot(aligned.data())->graphs(), input.subgraph);
  const format::Input* described = graph == nullptr ? nullptr : element(graph->inputs(), position);
  std::optional<Normalization> found = described == nullptr ? std::nullopt : normalization_of(*described);
  return found && is_sound(*found, model.tensor(input).shape) ? found : std::nullopt;
}

}  // namespace tqlint
