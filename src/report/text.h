#pragma once

#include <string>

#include "report/report.h"
#include "report/terminal.h"

namespace tqlint {

/// The report for a person to read. A long model shows its worst layers unless `all_layers` is set.
/// The reason for Status::error is not part of it, since that belongs on standard error.
std::string to_text(const Report& report, const Terminal& terminal, bool all_layers);

}  // namespace tqlint
