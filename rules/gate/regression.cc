#include "rules/gate/regression.h"

#include <fmt/core.h>

namespace tqlint {

std::string_view lacks_baseline(const Subject& subject) {
  return subject.baseline
             ? ""
             : "no baseline holds this model; to write one, pass --no-baseline --report FILE.json";
}

std::vector<Change> changes_from_baseline(const Subject& subject) {
  if (!subject.baseline) {
    return {};
  }
  return changes_between(*subject.baseline, figures_of(subject));
}

std::string from_to(const Change& change) {
  return fmt::format("from {} to {}", value_text(change.aspect, change.before),
                     value_text(change.aspect, change.after));
}

}  // namespace tqlint
