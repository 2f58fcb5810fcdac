#pragma once

#include <string>
#include <vector>

#include "report/report.h"

namespace tqlint {

/// Plain text that holds the user's bytes as they are, for each format to escape in its own way.
struct SummaryLine {
  std::string label;
  std::string value;
  bool is_command = false;  ///< To be copied, and so never wrapped.
  bool is_failing = false;  ///< It holds the figure that fails the run.
};

/// What every format for people puts under the verdict: accuracy, size, the target, what was changed, and
/// after a failure the next step. Lines that do not apply are left out.
std::vector<SummaryLine> summary_of(const Report& report);

/// What came of the trials, to follow "Tried:".
std::string trials_text(const NextStep& next);

/// "top-1 91.5% in float, 93.0% quantized; SQNR 24.2 dB (limit 15)".
std::string accuracy_text(const JudgedOutput& output);

}  // namespace tqlint
