#pragma once

#include <functional>
#include <optional>
#include <span>

#include "model/value.h"

namespace tqlint {

/// The user's own score for one sample, from 0 to 1, where higher is better. `expected` are the float model's
/// outputs and `found` those to score, each in float32 and in the model's order. The float model is scored by
/// passing its outputs as both. It is called from one thread at a time, though not always the same, in an
/// order that is the same on every run, and may throw to stop the job.
using Metric = std::function<double(std::span<const Value> expected, std::span<const Value> found,
                                    std::optional<int> label)>;

}  // namespace tqlint
