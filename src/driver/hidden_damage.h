#pragma once

#include <optional>

#include "lint/stages.h"

namespace tqlint {

/// Outliers set the ranges and hold nearly all the signal, so the figures can be good though the other
/// samples are ruined. If that is so, this is the stage as measured on the others.
std::optional<Measured> damage_behind_outliers(const Measured& stage);

}  // namespace tqlint
