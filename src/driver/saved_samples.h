#pragma once

#include <span>

#include "dataset/samples.h"
#include "options/settings.h"

namespace tqlint {

/// Writes the first samples of each entry into the folder of `--save-samples`, making it if need be.
/// Throws Error, before it writes any, if a file would replace the data or join it.
void write_samples(std::span<const Samples> entries, const Settings& settings, const std::string& model_path);

}  // namespace tqlint
