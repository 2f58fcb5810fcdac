#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "model/model.h"
#include "schema/metadata_generated.h"

namespace tqlint {

/// What a model's TFLITE_METADATA says about its inputs and outputs. Metadata that is damaged says nothing.
class Declarations {
 public:
  explicit Declarations(const Model& model);

  /// Null if the tensor is not described.
  const schema::metadata::Tensor* input(Place tensor) const;

  /// In Hz, or 0.
  size_t sample_rate(Place tensor) const;

  /// The name of the file in the model's archive that names an output's classes. May be empty.
  std::string labels_file(Place output) const;

 private:
  const schema::metadata::Graph* graph(int subgraph) const;

  const Model& model_;
  std::vector<uint8_t> buffer_;  ///< A copy, since the file may not align it.
};

/// Null past the end, and for a list that is absent.
template <class T>
const T* element(const flatbuffers::Vector<flatbuffers::Offset<T>>* items, size_t index) {
  return items != nullptr && index < items->size() ? items->Get(index) : nullptr;
}

}  // namespace tqlint
