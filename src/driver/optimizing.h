#pragma once

#include <span>

#include "lint/finding.h"
#include "lint/stages.h"
#include "options/settings.h"

namespace tqlint {

/// Tunes if --fix asks for that, and widens layers if a budget needs it and --allow permits it. The search
/// takes each pattern that the findings suspect as one block.
Optimized optimize(const Calibrated& stage, const Settings& settings, std::span<const Finding> findings);

/// The part of tuning that changes the float model.
Optimized optimize_float_model(const Calibrated& stage, const Settings& settings);

}  // namespace tqlint
