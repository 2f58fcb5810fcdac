#include "rules/catalogue.h"

#include <algorithm>

namespace tqlint {

#define RULE(name)        \
  namespace name##_rule { \
    Rule rule();          \
  }
#include "rules/rules.inc"
#undef RULE

std::span<const Rule> all_rules() {
  static const std::vector<Rule> rules = {
#define RULE(name) name##_rule::rule(),
#include "rules/rules.inc"
#undef RULE
  };
  return rules;
}

const Rule* find_rule(std::string_view id) {
  const auto rule = std::ranges::find(all_rules(), id, &Rule::id);
  return rule == all_rules().end() ? nullptr : &*rule;
}

}  // namespace tqlint
