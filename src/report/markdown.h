#pragma once

#include <span>
#include <string>

#include "report/report.h"

namespace tqlint {

/// GitHub's Markdown, short enough for a comment on a pull request however many findings there are.
std::string to_markdown(std::span<const Report> reports);

}  // namespace tqlint
