#include "model/write.h"

#include "model/edit.h"
#include "model/pack.h"

namespace tqlint {

Bytes write_model(const Model& model) {
  Model plain = model;
  remove_metadata(plain, "buffer_location");
  const auto builder = std::make_shared<flatbuffers::FlatBufferBuilder>();
  pack(*builder, plain, Blobs(plain), {});
  return {builder, std::as_bytes(std::span(builder->GetBufferPointer(), builder->GetSize()))};
}

}  // namespace tqlint
