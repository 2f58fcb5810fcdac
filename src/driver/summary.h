#pragma once

#include "lint/baseline.h"
#include "lint/engine.h"
#include "lint/subject.h"
#include "report/report.h"

namespace tqlint {

/// Fills in the report's data, layers, inputs and outputs from as much as the job worked out.
void summarize(const Subject& subject, Report& report);

/// Fills in its findings and its status. A run that only lacks an answer has Status::error.
void add_verdict(std::span<const Finding> findings, std::span<const Unanswered> unanswered,
                 const Policy& policy, Report& report);

/// Adds how the model differs from its baseline.
void compare_with(const Baseline& baseline, const Subject& subject, const LintResults& results,
                  Report& report);

}  // namespace tqlint
