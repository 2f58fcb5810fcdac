#pragma once

#include <span>
#include <string>

#include "lint/rule.h"
#include "report/report.h"

namespace tqlint {

/// One SARIF 2.1.0 run, as GitHub code scanning takes it. `rules` holds the rule of every finding.
std::string to_sarif(std::span<const Report> reports, std::span<const Rule> rules);

}  // namespace tqlint
