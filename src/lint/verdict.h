#pragma once

#include <vector>

#include "lint/subject.h"

namespace tqlint {

// What the findings so far come to under the user's policy. Nothing is kept from call to call, since a
// measurement may yet settle a finding's severity.

/// A finding as the policy sees it.
struct Judgement {
  Finding finding;  ///< With the severity that the user gives its rule, and whether it is in the baseline.
  bool is_ignored = false;
  const Suppression* suppression = nullptr;

  bool stands() const { return !is_ignored && suppression == nullptr && !finding.is_in_baseline; }
};

/// One for each of the subject's findings, in their order.
std::vector<Judgement> judge(const Subject& subject);

/// Whether a suppression names this finding's rule, and its tensor or one of its layers.
bool suppresses(const Suppression& suppression, const Finding& finding);

/// Whether an error stands, which blocks the write.
bool has_error(const Subject& subject);

/// Whether an error stands that is more than a prediction of damage, which stops the job before quantizing.
bool has_certain_error(const Subject& subject);

/// Whether the findings fail the run.
bool fails(const Subject& subject);

}  // namespace tqlint
