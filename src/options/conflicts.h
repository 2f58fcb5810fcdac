#pragma once

#include "options/given_options.h"

namespace tqlint {

// Each throws an Error for settings that cannot be meant, before any work is spent on them.

/// Options that need others, or that the task cannot honour.
void check_conflicts(Task task, const GivenOptions& options, const Settings& settings);

/// Options that cannot be honoured where there are no ranges: from data, from a file or from training.
void check_conflicts_without_ranges(const Settings& settings, bool is_quantized);

}  // namespace tqlint
