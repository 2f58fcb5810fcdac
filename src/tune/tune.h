#pragma once

#include <span>
#include <vector>

#include "rewrite/fix.h"
#include "tune/judge.h"

namespace tqlint {

struct Tuned {
  Candidate candidate;
  std::vector<Fix> fixes;
};

struct TuneOptions {
  /// Equalizing changes the float model, whose ranges are then measured anew; saved ones would not fit it.
  bool may_equalize = true;
  bool float_model_only = false;  ///< Leave out the steps that change only the plan.
  Workers workers;
};

/// Tries each way to lose less at no cost to the quantized model, and keeps those that measure better on the
/// calibration samples. The model's operators and tensors keep their indices.
Tuned tune(Candidate start, std::span<const Samples> calibration, const TuneOptions& options);

}  // namespace tqlint
