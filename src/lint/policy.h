#pragma once

#include "lint/finding.h"

namespace tqlint {

/// Which findings the user wants to see, and which fail the run.
struct Policy {
  Severity fail_on = Severity::error;
};

}  // namespace tqlint
