#pragma once

#include <map>
#include <string>

#include "options/settings.h"

namespace tqlint {

/// A tqlint.toml that keeps the same layers wide with no search: those that the settings name, and the
/// `widened` operators of `model`. Throws Error if one of those has no name.
std::string configuration_for(const Settings& settings, const Model& model, const Overrides& widened);

/// Whether the text of the file at `path` is a configuration with no more than that.
bool is_saved_configuration(std::string_view text, const std::string& path);

}  // namespace tqlint
