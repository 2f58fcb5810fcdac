#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "dataset/samples.h"

namespace tqlint {

/// Works out what a job takes that runs `model` on these samples, or with none at its own shapes, before it
/// takes any of it. Lowers the number of threads if that makes it fit, and says so in `remarks`. Throws
/// ResourceError if it does not fit, or passes the limit on arithmetic.
void fit_to_resources(const Model& model, std::span<const Samples> samples, Workers& workers,
                      std::vector<std::string>& remarks);

}  // namespace tqlint
