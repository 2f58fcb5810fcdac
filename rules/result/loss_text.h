#pragma once

#include "lint/finding.h"
#include "lint/stages.h"
#include "optimize/blame/diagnosis.h"

namespace tqlint {

/// Adds to a finding where the signal was lost, why, and what to do about it, and points it there.
/// `is_all` says that no other finding names a cause.
void explain_loss(const Measured& stage, const Loss& loss, bool is_all, Finding& finding);

}  // namespace tqlint
