#pragma once

#include <string>
#include <vector>

#include "lint/baseline.h"

namespace tqlint {

/// The models of a JSON report, but for any that tqlint could not judge. Throws Error if that leaves none.
std::vector<Baseline> read_baselines(const std::string& path);

}  // namespace tqlint
