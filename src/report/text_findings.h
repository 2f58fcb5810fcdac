#pragma once

#include <string>

#include "report/report.h"
#include "report/terminal.h"

namespace tqlint {

/// Each new finding as a compiler would show it, errors first, with an empty line after each.
std::string findings_text(const Report& report, const Terminal& terminal);

/// A line for each fix, and an empty one after them.
std::string fixes_text(const Report& report, const Terminal& terminal);

}  // namespace tqlint
