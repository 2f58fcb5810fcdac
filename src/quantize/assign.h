#pragma once

#include "quantize/config.h"
#include "quantize/layout.h"

namespace tqlint {

/// Gives each operator and tensor of a float model its type, groups the tensors that must share a scale, and
/// inserts conversions. An operator that cannot be quantized stays in float whatever the config allows: the
/// rules decide whether that is an error.
Layout assign(const Model& model, const Config& config);

}  // namespace tqlint
