#pragma once

#include <span>
#include <vector>

#include "base/parallel.h"
#include "measure/usage.h"
#include "quantize/config.h"

namespace tqlint {

/// Throws Error unless each pair names an output and an input of one entry that are alike.
void check_states(const Config& config, const Model& model);

/// Those of the pairs that are this entry's.
std::vector<Feedback> feedback_of(std::span<const StatePair> states, const Model& model, const Entry& entry);

/// The samples with the state that the float model has at each step in place of their zeros, so that any of
/// them can be run by itself. Throws OperatorError.
std::vector<Samples> with_state(std::vector<Samples> samples, const Model& model,
                                std::span<const StatePair> states, const Progress& progress);

/// Makes a stream of the samples of each entry that keeps state from one to the next.
std::vector<Samples> with_recordings(std::vector<Samples> samples, const Model& model,
                                     std::span<const StatePair> states);

}  // namespace tqlint
