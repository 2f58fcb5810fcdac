#pragma once

#include <optional>
#include <vector>

#include "lint/stages.h"

// One pass of a stage's file over some samples.
namespace tqlint {

/// Sets the measurements on these samples, or else the failure. For `stage.calibration` itself, and not for a
/// copy, this and `outputs_on` reuse what calibration kept.
void measure_on(const std::vector<Samples>& samples, Measured& stage);

/// Without the layers, which is quicker. Nothing if an operator stops the model.
std::optional<Measurements> outputs_on(const std::vector<Samples>& samples, const Measured& stage);

bool is_sound(const Measured& stage);

}  // namespace tqlint
