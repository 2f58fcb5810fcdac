#pragma once

#include <optional>
#include <vector>

#include "optimize/split.h"
#include "quantize/candidate.h"
#include "rewrite/fix.h"

namespace tqlint {

inline constexpr size_t most_tuning_samples = 256;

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

/// Tries each way to lose less, some of which add operators or bytes. Each is fitted to the fitting samples,
/// and kept if it gains on the validation ones. The model's tensors keep their indices.
Tuned tune(Candidate start, const Split& samples, const TuneOptions& options);

/// With the steps that do not depend on the layers' schemes, and without judging them, which a model that 8
/// bits ruin does not allow. A search can go by it. Its operators keep their indices too.
Candidate quickly_tuned(Candidate start, const Split& samples, const TuneOptions& options);

/// With the one further step that can rescue such a model, if it applies.
std::optional<Candidate> equalized_through_gates(const Candidate& start, const Split& samples,
                                                 const TuneOptions& options);

}  // namespace tqlint
