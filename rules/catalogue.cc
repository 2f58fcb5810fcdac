#include "rules/catalogue.h"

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

std::span<const Rule> range_rules() {
  static const std::vector<Rule> rules = {
#define RULE(name) name##_rule::rule(),
#include "rules/range/rules.inc"
#undef RULE
  };
  return rules;
}

}  // namespace tqlint
