#pragma once

#include <set>
#include <string>
#include <vector>

#include "lint/baseline.h"

namespace tqlint {

/// The part of a report that is a model's baseline. `known` has every model that the run or its configuration
/// names. A report's paths are from the folder where it was written, so a model takes the entry whose path
/// ends most like its own, unless that ends more like another's. If `is_alone`, so that no other model of the
/// run uses this report, it also takes an only entry that is no known model's. With none, the result holds
/// just the names of the entries that are no known model's.
Baseline baseline_for(const std::string& model, const std::vector<Baseline>& baselines,
                      const std::set<std::string>& known, bool is_alone);

}  // namespace tqlint
