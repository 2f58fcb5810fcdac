#pragma once

#include <variant>

#include "lint/stages.h"
#include "options/settings.h"

namespace tqlint {

/// The ranges of the calibration samples, merged with those of `--ranges`. Throws Error if one is missing.
std::variant<Calibrated, RunFailure> calibrate_ranges(const Sampled& sampled, const Settings& settings);

}  // namespace tqlint
