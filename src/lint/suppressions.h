#pragma once

#include <span>
#include <vector>

#include "lint/engine.h"
#include "lint/policy.h"

namespace tqlint {

/// Null unless every layer of the finding is accepted.
const Suppression* suppression_of(const Finding& finding, std::span<const Suppression> suppressions);

/// The findings of `unused-suppression`: one for each whose rule was checked, and found nothing there.
std::vector<Finding> unused_suppressions(std::span<const Suppression> suppressions,
                                         const LintResults& results);

}  // namespace tqlint
