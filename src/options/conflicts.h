#pragma once

#include <span>
#include <string>

#include "options/settings.h"

namespace tqlint {

// Each throws an Error for settings that cannot be meant, before any work is spent on them.

/// Options that need others, and output files that cannot be written or would replace one of the inputs.
void check_usage(const Settings& settings, std::span<const std::string> model_paths);

/// Options that cannot be honoured where there are no ranges: from data, from a file or from training.
void check_usage_without_ranges(const Settings& settings, bool is_quantized);

/// As `check_usage`, for `fix`.
void check_fix_usage(const Settings& settings, const std::string& model_path);

/// Options that `compare` needs, or cannot honour.
void check_compare_usage(const Settings& settings);

/// Names that mean no input or output. `fed` is the model that the data is for, and `kept` what a cut leaves.
void check_port_names(const Settings& settings, const Model& fed, const Model& kept);

}  // namespace tqlint
