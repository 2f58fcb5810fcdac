#include "rules/gate/regression.h"

#include <fmt/core.h>

#include "lint/baseline.h"

namespace tqlint {

std::vector<Change> changes_from_baseline(const Subject& subject) {
  if (!subject.policy.baseline) {
    return {};
  }
  return changes_between(subject.policy.baseline->figures, figures_of(subject));
}

std::string from_to(const Change& change) {
  return fmt::format("from {} to {}", value_text(change.aspect, change.before),
                     value_text(change.aspect, change.after));
}

}  // namespace tqlint
