#pragma once

#include "base/bytes.h"
#include "model/model.h"

namespace tqlint {

/// The model as a .tflite file. Subgraphs, tensors and operators keep their indices, and equal constants
/// share a buffer. Throws Error rather than drop a field that is newer than our schema.
Bytes write_model(const Model& model);

}  // namespace tqlint
