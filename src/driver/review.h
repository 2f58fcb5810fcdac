#pragma once

#include "options/settings.h"
#include "report/report.h"

namespace tqlint {

/// Remarks on what the subject's measurements cannot tell. Throws Error if they cannot answer what was asked.
void review_measurements(const Settings& settings, Subject& subject, Report& report);

}  // namespace tqlint
