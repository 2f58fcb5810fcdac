#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <flatbuffers/flatbuffers.h>

#include "model/model.h"

namespace tqlint {

/// The bulk of a file: each distinct run of constant, metadata or custom-option bytes, in order of first use.
class Blobs {
 public:
  explicit Blobs(const Model& model);

  std::span<const Bytes> all() const { return blobs_; }

  /// The position of the blob that equals `bytes`, which must be non-empty and belong to the model.
  size_t index_of(const Bytes& bytes) const { return index_by_address_.at({bytes.data(), bytes.size()}); }

 private:
  void add(const Bytes& bytes);

  std::vector<Bytes> blobs_;
  std::map<std::pair<const std::byte*, size_t>, size_t> index_by_address_;
  std::map<std::pair<size_t, std::string_view>, size_t> index_by_content_;
};

/// The first union of an operator's options in its stored form, by which options can be compared.
std::string packed_options(const Options& options);

/// Builds and finishes the model's flatbuffer. The blobs go inside it unless `offsets` gives, for each, the
/// place behind it where the caller will put it.
void pack(flatbuffers::FlatBufferBuilder& builder, const Model& model, const Blobs& blobs,
          std::span<const uint64_t> offsets);

}  // namespace tqlint
