#pragma once

#include <vector>

#include "optimize/split.h"
#include "quantize/candidate.h"
#include "rewrite/fix.h"

namespace tqlint {

struct Tuned {
  Candidate candidate;
  std::vector<Fix> fixes;
};

struct TuneOptions {
  /// Equalizing changes the float model, so that saved ranges would not fit it.
  bool may_equalize = true;
  bool float_model_only = false;  ///< Leave out the steps that change only the plan.
  Workers workers;
};

/// Tries each way to lose less at no cost to the quantized model. Each is fitted to the fitting samples, and
/// kept if it gains on the validation ones. The model's operators and tensors keep their indices.
Tuned tune(Candidate start, const Split& samples, const TuneOptions& options);

}  // namespace tqlint
