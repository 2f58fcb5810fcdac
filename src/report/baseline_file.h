#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lint/baseline.h"

namespace tqlint {

/// The models of a JSON report, but for any that tqlint could not judge. Throws Error if that leaves none.
std::vector<Baseline> read_baselines(const std::string& path);

/// Whether this is a JSON report, however it has been formatted since.
bool is_json_report(std::string_view text);

}  // namespace tqlint
