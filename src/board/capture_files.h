#pragma once

#include <span>
#include <string>
#include <vector>

#include "board/capture.h"
#include "dataset/samples.h"
#include "quantize/apply.h"
#include "target/rounding.h"

namespace tqlint {

/// Reads the files of `--captured-input` and `--captured-output`, which a device made of the first of these
/// samples. The data must be usable. Throws Error.
Captures read_captures(const std::vector<Named<std::string>>& inputs,
                       const std::vector<Named<std::string>>& outputs, const Model& reference,
                       const Quantized& quantized, std::span<const Samples> entries, Rounding rounding);

}  // namespace tqlint
