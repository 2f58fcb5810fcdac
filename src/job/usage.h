#pragma once

#include <span>
#include <string>

#include "job/settings.h"

namespace tqlint {

// Each throws an Error for settings that cannot be meant, before any work is spent on them.

/// Options that need others, and output files that cannot be written or would replace one of the inputs.
void check_usage(const Settings& settings, std::span<const std::string> model_paths);

/// Options that `compare` needs, or cannot honour.
void check_compare_usage(const Settings& settings);

/// Names that mean no input or output of this model.
void check_port_names(const Settings& settings, const Model& model);

}  // namespace tqlint
