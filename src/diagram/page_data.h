#pragma once

#include <string>

#include "report/report.h"

namespace tqlint::diagram {

/// What the page's charts are drawn from, as JSON. It holds no text of the user's, so it is safe in a script
/// element: the script takes names from the table of layers.
std::string page_data(const Report& report);

}  // namespace tqlint::diagram
