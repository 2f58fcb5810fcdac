#pragma once

#include <set>
#include <string>

namespace tqlint {

/// The ids that a name with * and ? stands for. Throws an Error with a suggestion if there are none.
std::set<std::string> rules_matching(const std::string& pattern);

}  // namespace tqlint
