#pragma once

#include <vector>

#include "lint/subject.h"

namespace tqlint {

// What the findings so far come to under the user's policy.

/// The findings to report.
std::vector<Finding> reported_findings(const Subject& subject);

/// Whether an error stands, which blocks the write.
bool has_error(const Subject& subject);

/// Whether an error stands that is more than a prediction of damage, which stops the job before quantizing.
bool has_certain_error(const Subject& subject);

/// Whether the findings fail the run.
bool fails(const Subject& subject);

}  // namespace tqlint
