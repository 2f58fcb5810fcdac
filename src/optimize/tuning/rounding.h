#pragma once

#include <span>

#include "optimize/tuning/moments.h"
#include "quantize/tuning.h"

namespace tqlint {

/// Sets the tuning's weights, and the corrections that take the mean of their error out of each bias.
/// Each weight's error is made up for by those not yet rounded, as far as their inputs go with its own. This
/// is the method of GPTQ (Frantar and others, 2022). `layout` says which layers have integer weights, and
/// with how many scales.
void round_weights(const Layout& layout, std::span<const Moments> layers, const Workers& workers,
                   Tuning& tuning);

}  // namespace tqlint
