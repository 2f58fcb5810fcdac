#pragma once

#include <string>

#include "base/bytes.h"
#include "model/model.h"

namespace tqlint {

/// Turns a verified flatbuffer into a Model. It checks the indices that it follows itself, those of buffers
/// and operator codes, and leaves the graph to `validate`. Throws Error.
Model unpack(const Bytes& file, const std::string& path);

}  // namespace tqlint
