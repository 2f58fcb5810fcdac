#pragma once

#include <span>
#include <string>
#include <vector>

#include "lint/baseline.h"

namespace tqlint {

/// The models of a JSON report, but for any that tqlint could not judge. Throws Error if that leaves none.
std::vector<Baseline> read_baselines(const std::string& path);

/// The baseline of one of a run's models: by its path, else by its file name if it has moved. A report on one
/// model serves a run on one model, whatever they are called. With none, a baseline that holds only
/// the names of the models that none of the run's claims.
Baseline baseline_for(const std::string& model, const std::vector<Baseline>& baselines,
                      std::span<const std::string> all_models);

}  // namespace tqlint
