#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dataset/normalization.h"
#include "model/model.h"
#include "schema/metadata_generated.h"

namespace tqlint {

inline constexpr std::string_view declarations_entry = "TFLITE_METADATA";

/// What a model's TFLITE_METADATA says about its inputs and outputs. Metadata that is damaged says nothing.
class Declarations {
 public:
  explicit Declarations(const Model& model);

  /// The flatbuffer that all the tables lie in. Empty if it is absent or damaged.
  std::span<const uint8_t> buffer() const { return buffer_; }

  /// Each is null if that is not described.
  const schema::metadata::Graph* graph(int subgraph) const;
  const schema::metadata::Tensor* input(Place tensor) const;
  const schema::metadata::Tensor* output(Place tensor) const;
  const schema::metadata::Content* content(Place tensor) const;  ///< Of an input.

  /// In Hz, or 0.
  size_t sample_rate(Place tensor) const;

  /// The name of the file in the model's archive that names an output's classes. May be empty.
  std::string labels_file(Place tensor) const;

 private:
  const Model& model_;
  std::vector<uint8_t> buffer_;  ///< A copy, since the file may not align it.
};

/// The first of a tensor's steps that has a mean and a deviation.
std::optional<Normalization> normalization_of(const schema::metadata::Tensor& tensor);

/// Null past the end, and for a list that is absent.
template <class T>
const T* element(const flatbuffers::Vector<flatbuffers::Offset<T>>* items, size_t index) {
  return items != nullptr && index < items->size() ? items->Get(index) : nullptr;
}

}  // namespace tqlint
