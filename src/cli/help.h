#pragma once

#include <string>

#include "report/terminal.h"

namespace tqlint {

/// What `--help` prints: examples first, then the options by group.
std::string help_text(const Terminal& terminal);

}  // namespace tqlint
