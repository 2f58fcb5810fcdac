#pragma once

#include <string>

#include "model/model.h"

namespace tqlint {

/// A checksum of a model's weights and the kinds of its layers, such as "crc32:0a1b2c3d". It does not depend
/// on names, on the order of tensors and operators or on the batch size, so a new export of the same weights
/// keeps it.
std::string weights_digest(const Model& model);

}  // namespace tqlint
