#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lint/changes.h"
#include "lint/subject.h"

namespace tqlint {

// What the rules that compare with a baseline share.

/// For `Rule::lacks`.
std::string_view lacks_baseline(const Subject& subject);

/// Empty without a baseline.
std::vector<Change> changes_from_baseline(const Subject& subject);

/// "from 31.2 dB to 24.0 dB".
std::string from_to(const Change& change);

inline constexpr std::string_view renew_the_baseline =
    "If the change is meant, make a new baseline: run with --no-baseline --report FILE.json.";

}  // namespace tqlint
