#include "options/rule_names.h"

#include <fnmatch.h>

#include "base/error.h"
#include "lint/explain.h"
#include "rules/catalogue.h"

namespace tqlint {

std::set<std::string> rules_matching(const std::string& pattern) {
  std::set<std::string> ids;
  for (const Rule& rule : all_rules()) {
    if (std::string id(rule.id); fnmatch(pattern.c_str(), id.c_str(), 0) == 0) {
      ids.insert(std::move(id));
    }
  }
  if (ids.empty()) {
    const Rule* near = suggested_rule(all_rules(), pattern);
    fail("there is no rule '{}'; {}", pattern,
         near != nullptr ? fmt::format("did you mean '{}'?", near->id) : "tqlint rules lists them");
  }
  return ids;
}

}  // namespace tqlint
