#pragma once

#include <string>

#include "report/format.h"
#include "report/report.h"

namespace tqlint {

struct DiagramOptions {
  /// What to draw in full, with the rest folded: a layer's or a tensor's name, an operator's index ("12", or
  /// "1:12" in a subgraph), a finding's rule or fingerprint, or "all". Empty leaves the choice to tqlint.
  std::string focus;
};

/// The bytes of a file that shows the user's model with its findings and figures. A report with no graph
/// gives its verdict and findings alone. Throws Error if the focus matches nothing, or if Graphviz fails.
std::string draw(const Report& report, DiagramFormat format, const DiagramOptions& options);

}  // namespace tqlint
