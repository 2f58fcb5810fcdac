#pragma once

#include <span>
#include <string>
#include <vector>

#include "lint/finding.h"
#include "lint/policy.h"

namespace tqlint {

/// Something that the user asked for and the job could not tell or make.
struct Unanswered {
  std::string what;  ///< "--min-sqnr was not checked".
  std::string why;   ///< "the data does not fit the model".
  std::string rule;  ///< Whoever leaves this rule out is not asking. Empty where it was asked for by name.
};

struct SuppressedFinding {
  Finding finding;
  std::string reason;
};

/// What findings come to under the user's policy. A finding stands unless it is ignored, suppressed or in the
/// baseline, and that is decided for each by itself.
struct Verdict {
  std::vector<Finding> findings;    ///< To show: those that stand, and those that are in the baseline.
  std::vector<Finding> superseded;  ///< These stand too, but one of `findings` shows their cause.
  std::vector<SuppressedFinding> suppressed;
  size_t ignored_count = 0;
  std::vector<Unanswered> unanswered;

  bool fails = false;
  bool has_error = false;
  bool has_certain_error = false;  ///< One that is more than a prediction of damage.

  bool passes() const { return !fails && unanswered.empty(); }
};

/// Applies the policy, and then folds findings with one cause. Only an earlier finding that stands, and is at
/// least as severe, can take the place of another, so folding never changes whether the run fails.
Verdict resolve(std::span<const Finding> findings, std::span<const Unanswered> unanswered,
                const Policy& policy);

}  // namespace tqlint
