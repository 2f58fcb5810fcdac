#pragma once

#include <span>
#include <vector>

#include "base/parallel.h"
#include "measure/usage.h"
#include "quantize/config.h"

namespace tqlint {

/// Throws Error unless each pair names an output and an input of one entry that are alike.
void check_states(const Config& recipe, const Model& model);

/// Those of the pairs that are this entry's.
std::vector<Feedback> feedback_of(std::span<const StatePair> states, const Model& model, const Entry& entry);

/// The samples with the state that the float model has at each step in place of their zeros, so that any of
/// them can be run by itself. Throws OperatorError.
std::shared_ptr<const Dataset> with_state(const Model& model, const Samples& samples,
                                          std::vector<Feedback> feedback, const Progress& progress);

}  // namespace tqlint
