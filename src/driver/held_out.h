#pragma once

#include "lint/stages.h"
#include "options/settings.h"

namespace tqlint {

/// Measures on the samples that tuning did not see. A few can be unlike the rest, and the figures of all the
/// samples then stand.
void measure_held_out(Measured& stage, const Settings& settings);

}  // namespace tqlint
