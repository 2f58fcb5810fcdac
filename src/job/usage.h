#pragma once

#include <span>
#include <string>
#include <vector>

#include "job/settings.h"

namespace tqlint {

/// The files that one model's job reads besides the model, and those that it writes.
std::vector<std::string> files_read(const Settings& settings);
std::vector<std::string> files_written(const Settings& settings);

// Each of the rest throws an Error for settings that cannot be meant, before any work is spent on them.

/// Outputs that cannot be written, or would replace an input or each other.
void check_outputs(std::span<const std::string> outputs, std::vector<std::string> inputs);

/// Options that need others, and output files that cannot be written or would replace one of the inputs.
void check_usage(const Settings& settings, std::span<const std::string> model_paths);

/// Options that only a model that is already quantized can do without data.
void check_float_usage(const Settings& settings);

/// The same for `fix`.
void check_fix_usage(const Settings& settings, const std::string& model_path);

/// Options that `compare` needs, or cannot honour.
void check_compare_usage(const Settings& settings);

/// Names that mean no input or output of this model.
void check_port_names(const Settings& settings, const Model& model);

}  // namespace tqlint
