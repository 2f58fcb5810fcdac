#include "dataset/metadata.h"

#include <algorithm>

namespace tqlint {
namespace {

namespace format = schema::metadata;

size_t position_in(const std::vector<int>& tensors, Place tensor) {
  return std::ranges::find(tensors, tensor.index) - tensors.begin();
}

}  // namespace

Declarations::Declarations(const Model& model) : model_(model) {
  const auto entry = std::ranges::find(model.metadata, declarations_entry, &Metadata::name);
  if (entry == model.metadata.end()) {
    return;
  }
  const std::span<const uint8_t> stored = entry->data.as<uint8_t>();
  buffer_.assign(stored.begin(), stored.end());
  flatbuffers::Verifier verifier(buffer_.data(), buffer_.size());
  if (!format::VerifyRootBuffer(verifier)) {
    buffer_.clear();
  }
}

const format::Graph* Declarations::graph(int subgraph) const {
  return buffer_.empty() ? nullptr : element(format::GetRoot(buffer_.data())->graphs(), subgraph);
}

const format::Tensor* Declarations::input(Place tensor) const {
  const format::Graph* described = graph(tensor.subgraph);
  const size_t position = position_in(model_.subgraphs[tensor.subgraph].inputs, tensor);
  return described == nullptr ? nullptr : element(described->inputs(), position);
}

const format::Tensor* Declarations::output(Place tensor) const {
  const format::Graph* described = graph(tensor.subgraph);
  const size_t position = position_in(model_.subgraphs[tensor.subgraph].outputs, tensor);
  return described == nullptr ? nullptr : element(described->outputs(), position);
}

const format::Content* Declarations::content(Place tensor) const {
  const format::Tensor* described = input(tensor);
  return described == nullptr ? nullptr : described->content();
}

size_t Declarations::sample_rate(Place tensor) const {
  const format::Content* held = content(tensor);
  const format::Sound* sound = held == nullptr ? nullptr : held->kind_as_Sound();
  return sound == nullptr ? 0 : sound->sample_rate();
}

std::string Declarations::labels_file(Place tensor) const {
  const format::Tensor* described = output(tensor);
  const auto* files = described == nullptr ? nullptr : described->files();
  // Any after the first are translations.
  for (size_t i = 0; const format::File* file = element(files, i); ++i) {
    if (file->role() == format::FileRole::axis_labels) {
      return flatbuffers::GetString(file->name());
    }
  }
  return {};
}

std::optional<Normalization> normalization_of(const format::Tensor& tensor) {
  const auto has_values = [](const auto* values) { return values != nullptr && values->size() > 0; };
  for (size_t i = 0; const format::Step* step = element(tensor.steps(), i); ++i) {
    const format::Scaling* scaling = step->kind_as_Scaling();
    if (scaling != nullptr && has_values(scaling->mean()) && has_values(scaling->deviation())) {
      return Normalization{{scaling->mean()->begin(), scaling->mean()->end()},
                           {scaling->deviation()->begin(), scaling->deviation()->end()}};
    }
  }
  return std::nullopt;
}

}  // namespace tqlint
