#pragma once

#include "lint/subject.h"
#include "report/report.h"

namespace tqlint {

/// Fills in the report's findings, data, layers, inputs and outputs from as much as the job worked out.
void summarize(const Subject& subject, Report& report);

}  // namespace tqlint
