#include "model/write.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "model/archive.h"
#include "model/edit.h"
#include "model/format.h"
#include "model/pack.h"

namespace tqlint {
namespace {

using flatbuffers::FlatBufferBuilder;

/// The metadata by which a file says that its buffers follow the flatbuffer.
constexpr const char* location_key = "buffer_location";
constexpr std::string_view location_outside = "outside flatbuffers";

size_t padded(size_t size) {
  return (size + blob_alignment - 1) / blob_alignment * blob_alignment;
}

/// The size of the flatbuffer without its blobs, which does not depend on where they are said to be.
size_t structure_size(const Model& model, const Blobs& blobs) {
  FlatBufferBuilder builder;
  pack(builder, model, blobs, std::vector<uint64_t>(blobs.all().size(), blob_alignment));
  return builder.GetSize();
}

/// Never less than the size of the file with its blobs inside the flatbuffer.
size_t inline_size_bound(const Model& model, const Blobs& blobs) {
  size_t size = padded(structure_size(model, blobs)) + padded(model.archive.size()) + blob_alignment;
  for (const Bytes& blob : blobs.all()) {
    size += padded(blob.size() + sizeof(flatbuffers::uoffset_t));
  }
  return size;
}

void place_archive(std::span<std::byte> file, const Bytes& archive) {
  const std::span<std::byte> place = file.last(archive.size());
  std::ranges::copy(archive.view(), place.begin());
  relocate_archive(place, file.size() - archive.size());
}

Bytes write_inline(const Model& model, const Blobs& blobs, size_t size_bound) {
  // The builder's memory becomes the file. It fills from the end, and would double if it ran out of room.
  constexpr size_t scratch_space = 65536;
  const auto builder =
      std::make_shared<FlatBufferBuilder>(size_bound + scratch_space, nullptr, false, blob_alignment);
  builder->Pad(model.archive.size());
  pack(*builder, model, blobs, {});
  const auto file = std::as_writable_bytes(std::span(builder->GetBufferPointer(), builder->GetSize()));
  place_archive(file, model.archive);
  return {builder, file};
}

Bytes write_with_offsets(Model model) {
  set_metadata(model, location_key, Bytes::of(location_outside));
  const Blobs blobs(model);
  std::vector<uint64_t> offsets;
  size_t end = padded(structure_size(model, blobs));
  for (const Bytes& blob : blobs.all()) {
    offsets.push_back(end);
    end += padded(blob.size());
  }
  end += blob_alignment;  // XNNPACK reads a little past the last weight.

  FlatBufferBuilder builder;
  pack(builder, model, blobs, offsets);
  std::vector<std::byte> file(end + model.archive.size());
  std::ranges::copy(std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize())), file.begin());
  for (size_t index = 0; index < offsets.size(); ++index) {
    std::ranges::copy(blobs.all()[index].view(), file.data() + offsets[index]);
  }
  place_archive(file, model.archive);
  return Bytes::of(std::move(file));
}

}  // namespace

Bytes write_model(const Model& model) {
  return write_model(model, FLATBUFFERS_MAX_BUFFER_SIZE - 1);
}

Bytes write_model(const Model& model, size_t inline_limit) {
  if (!model.unknown_fields.empty()) {
    fail("the model uses a newer format than this tqlint knows, and writing it would lose {}; upgrade tqlint",
         listed(model.unknown_fields));
  }
  Model plain = model;
  remove_metadata(plain, location_key);
  const Blobs blobs(plain);
  const size_t size_bound = inline_size_bound(plain, blobs);
  return size_bound <= inline_limit ? write_inline(plain, blobs, size_bound)
                                    : write_with_offsets(std::move(plain));
}

}  // namespace tqlint
