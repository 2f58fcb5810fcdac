#pragma once

#include <span>
#include <string>

#include "report/report.h"

namespace tqlint {

/// An annotation for each new finding, as GitHub Actions reads them from a log, and a line for each verdict.
std::string to_workflow_commands(std::span<const Report> reports);

}  // namespace tqlint
