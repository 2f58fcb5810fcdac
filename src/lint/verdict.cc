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

/// By its whole name, or by any run of its parts.
bool names_layer(const std::string& pattern, const std::string& layer) {
  return pattern.empty() || matches(pattern, layer) || matches(pattern, layer.substr(layer.rfind('/') + 1)) ||
         ("/" + layer + "/").find("/" + pattern + "/") != std::string::npos;
}

bool names_own_place(const Suppression& suppression, const Finding& finding) {
  return suppression.rule == finding.rule &&
         (names_layer(suppression.layer, finding.layer) || matches(suppression.layer, finding.tensor_name));
}

/// Null unless every layer of the finding is accepted.
const Suppression* suppression_of(const Finding& finding, std::span<const Suppression> suppressions) {
  const auto is_accepted = [&](const std::string& layer) {
    return std::ranges::any_of(suppressions, [&](const Suppression& one) {
      return one.rule == finding.rule && names_layer(one.layer, layer);
    });
  };
  const auto own = std::ranges::find_if(
      suppressions, [&](const Suppression& one) { return names_own_place(one, finding); });
  return own != suppressions.end() && std::ranges::all_of(finding.other_layers, is_accepted) ? &*own
                                                                                             : nullptr;
}

Judgement judgement_of(const Finding& finding, const Policy& policy) {
  Judgement judged{.finding = finding};
  if (const auto given = policy.severities.find(finding.rule); given != policy.severities.end()) {
    judged.finding.severity = given->second;
  }
  const bool is_selected = policy.selected.empty() || policy.selected.contains(finding.rule);
  judged.is_ignored = !is_selected || policy.ignored.contains(finding.rule);
  judged.suppression = suppression_of(finding, policy.suppressions);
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
      // One that has grown more severe, or has spread to more layers, is new.
      all[i].finding.is_in_baseline =
          old[i] != nullptr && old[i]->finding.severity >= all[i].finding.severity &&
          old[i]->finding.other_layers.size() >= all[i].finding.other_layers.size();
    }
  }
  return all;
}

bool suppresses(const Suppression& suppression, const Finding& finding) {
  const auto is_named = [&](const std::string& layer) { return names_layer(suppression.layer, layer); };
  return names_own_place(suppression, finding) ||
         (suppression.rule == finding.rule && std::ranges::any_of(finding.other_layers, is_named));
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
