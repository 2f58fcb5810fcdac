#pragma once

#include <memory>

#include "lint/stages.h"
#include "options/settings.h"

namespace tqlint {

// Each throws Error if the measurements cannot answer for the budget.

/// Falls back to `calibrated` if that is sound where `optimized` is not.
Measured quantize_and_measure(const Calibrated& calibrated, const std::shared_ptr<const Optimized>& optimized,
                              const Settings& settings);

/// For the file of `tqlint compare`, with what a device made of it.
Measured measure_compared(const Sampled& sampled, const Settings& settings);

}  // namespace tqlint
