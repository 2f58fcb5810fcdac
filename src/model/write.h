#pragma once

#include "base/bytes.h"
#include "model/model.h"

namespace tqlint {

/// The model as a .tflite file. Subgraphs, tensors and operators keep their indices, and equal constants
/// share a buffer. Throws Error rather than drop a field that is newer than our schema.
Bytes write_model(const Model& model);

/// The same, with the weights behind the flatbuffer if the file would otherwise pass `inline_limit` bytes.
/// The first form sets that at the 2 GB that a flatbuffer can hold.
Bytes write_model(const Model& model, size_t inline_limit);

}  // namespace tqlint
