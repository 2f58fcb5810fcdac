#include "lint/verdict.h"

#include <algorithm>

#include <fnmatch.h>

#include "lint/baseline.h"

namespace tqlint {
namespace {

/// A name with brackets or the like in it matches itself too.
bool matches(const std::string& pattern, const std::string& name) {
  return !name.empty() && (pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0);
}

Judgement judgement_of(const Finding& finding, const Policy& policy) {
  Judgement judged{.finding = finding};
  if (const auto given = policy.severities.find(finding.rule); given != policy.severities.end()) {
    judged.finding.severity = given->second;
  }
  const bool is_selected = policy.selected.empty() || policy.selected.contains(finding.rule);
  judged.is_ignored = !is_selected || policy.ignored.contains(finding.rule);
  const auto suppression = std::ranges::find_if(
      policy.suppressions, [&](const Suppression& one) { return suppresses(one, finding); });
  judged.suppression = suppression == policy.suppressions.end() ? nullptr : &*suppression;
  return judged;
}

bool any_stands(const Subject& subject, Severity least, bool counts_predictions) {
  return std::ranges::any_of(judge(subject), [&](const Judgement& judged) {
    const Finding& finding = judged.finding;
    return judged.stands() && finding.severity >= least && (counts_predictions || !finding.predicts_damage);
  });
}

}  // namespace

std::vector<Judgement> judge(const Subject& subject) {
  std::vector<Judgement> all;
  for (const Finding& finding : subject.findings) {
    all.push_back(judgement_of(finding, subject.policy));
  }
  if (subject.policy.baseline) {
    const std::vector<const Baseline::Entry*> old =
        match_findings(subject.findings, *subject.policy.baseline);
    for (size_t i = 0; i < all.size(); ++i) {
      // One that has grown more severe is new.
      all[i].finding.is_in_baseline =
          old[i] != nullptr && old[i]->finding.severity >= all[i].finding.severity;
    }
  }
  return all;
}

bool suppresses(const Suppression& suppression, const Finding& finding) {
  const std::string& pattern = suppression.layer;
  const std::string& layer = finding.layer;
  return suppression.rule == finding.rule &&
         (pattern.empty() || matches(pattern, layer) ||
          matches(pattern, layer.substr(layer.rfind('/') + 1)) || matches(pattern, finding.tensor_name));
}

bool has_error(const Subject& subject) {
  return any_stands(subject, Severity::error, true);
}

bool has_certain_error(const Subject& subject) {
  return any_stands(subject, Severity::error, false);
}

bool fails(const Subject& subject) {
  return any_stands(subject, subject.policy.fail_on, true);
}

}  // namespace tqlint
