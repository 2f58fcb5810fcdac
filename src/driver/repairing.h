#pragma once

#include "options/settings.h"
#include "report/report.h"

namespace tqlint {

/// Repairs `subject.prepared`. The findings that this mends are dropped, and the fixes join the report.
void repair_graph(const Settings& settings, bool will_quantize, Subject& subject,
                  std::vector<Finding>& findings, Report& report);

/// Splits the outputs that join unlike ranges. Returns whether there were any.
bool split_joined_outputs(Subject& subject, Report& report);

/// Marks the findings that --fix would repair.
void mark_fixable(const Subject& subject, std::vector<Finding>& findings);

/// Puts the outputs' figures against the user's own model in place of those against the repaired one, where
/// the former can run.
void measure_against_original(const Model& original, Subject& subject, Report& report);

/// The repaired float model, as a file.
Bytes float_file_of(const Subject& subject);

}  // namespace tqlint
