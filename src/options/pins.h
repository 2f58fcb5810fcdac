#pragma once

#include <map>
#include <span>

#include "options/settings.h"
#include "quantize/layout.h"

namespace tqlint {

/// The ranges of `--range`, by tensor of the float model. Throws Error for a tensor or a file that will not
/// do.
std::map<Place, Pin> requested_pins(std::span<const RangeRequest> requests, const Model& model);

/// For each image that becomes a uint8 input, the parameters with which it takes pixels as they are.
std::map<Place, Pin> pixel_pins(const Model& model, const Config& config);

/// Throws Error if a pinned tensor is not quantized, so that its pin would do nothing.
void check_pins_hold(const std::map<Place, Pin>& pins, const Model& model, const Layout& layout);

}  // namespace tqlint
