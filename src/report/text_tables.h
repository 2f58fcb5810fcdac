#pragma once

#include <string>

#include "report/report.h"
#include "report/terminal.h"

namespace tqlint {

// The sections of the text report. Each is empty, or ends with an empty line.

std::string data_text(const Report& report, const Terminal& terminal);
std::string layers_text(const Report& report, const Terminal& terminal, bool all_layers);
std::string outputs_text(const Report& report, const Terminal& terminal);
std::string interface_text(const Report& report, const Terminal& terminal);
std::string target_text(const Report& report, const Terminal& terminal);
std::string baseline_text(const Report& report, const Terminal& terminal, bool all_layers);

}  // namespace tqlint
