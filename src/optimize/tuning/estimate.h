#pragma once

#include <span>
#include <vector>

#include "measure/evaluator.h"

namespace tqlint {

/// The figure that tuning goes by: the mean in dB over the outputs and, for a classifier, its logits. The
/// default is that of a candidate which does not run.
struct Estimate {
  double db = -exact_db;
  std::vector<double> jackknife;  ///< With each fold of the samples left out in turn.
  double values = 1;              ///< How many independent errors it rests on, at most.
};

/// One that also sees the logits.
Evaluator evaluator_for_tuning(const Candidate& start, std::span<const Samples> samples,
                               const Workers& workers);

/// `evaluator` is one for tuning.
Estimate estimate(Evaluator& evaluator, Candidate candidate);

}  // namespace tqlint
