#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "model/model.h"

namespace tqlint {

/// Turns a verified flatbuffer into a Model. It checks the indices that it follows itself, those of buffers
/// and operator codes, and leaves the graph to `validate`. Throws Error.
Model unpack(const Bytes& file, const std::string& path);

/// The names that a verified flatbuffer gives to the files of its external weights.
std::vector<std::string> unpack_weight_file_names(const Bytes& file);

}  // namespace tqlint
