#pragma once

#include <optional>

#include "lint/stages.h"
#include "quantize/outliers.h"

namespace tqlint {

/// At the first tensor whose scale they set. Nothing unless the ranges come from data.
std::optional<Outliers> calibration_outliers(const Calibrated& stage);

/// Whether a few calibration samples stretch an input, and so every range behind it.
bool has_outliers_at_input(const Measured& stage);

}  // namespace tqlint
