#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "model/model.h"

namespace tqlint {

/// Verifies and reads a .tflite file, whose weights stay in `file`. Every tensor and subgraph index in the
/// result is in range and every constant has the bytes its shape needs; other shapes are as stored.
/// Throws Error, naming `path`, which also locates weights kept in other files.
Model read_model(const Bytes& file, const std::string& path);

/// The files beside a model that it names for its weights, even if `read_model` would refuse it. None for
/// what is no whole .tflite flatbuffer.
std::vector<std::string> weight_files_of(const Bytes& file, const std::string& path);

}  // namespace tqlint
