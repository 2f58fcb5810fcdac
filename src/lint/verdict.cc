#include "lint/verdict.h"

#include <algorithm>

namespace tqlint {

std::vector<Finding> reported_findings(const Subject& subject) {
  return subject.findings;
}

bool has_error(const Subject& subject) {
  return std::ranges::count(subject.findings, Severity::error, &Finding::severity) > 0;
}

bool has_certain_error(const Subject& subject) {
  return std::ranges::any_of(subject.findings, [](const Finding& finding) {
    return finding.severity == Severity::error && !finding.predicts_damage;
  });
}

bool fails(const Subject& subject) {
  return std::ranges::any_of(
      subject.findings, [&](const Finding& finding) { return finding.severity >= subject.policy.fail_on; });
}

}  // namespace tqlint
