#pragma once

#include <string>

#include "diagram/diagram.h"

namespace tqlint {

/// The report as one page that needs no network. Runs the float model on a few samples, for the layers'
/// histograms. Throws Error as `draw` does.
std::string to_html(const Report& report, const DiagramOptions& options);

}  // namespace tqlint
