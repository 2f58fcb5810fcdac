#include "lint/baseline.h"

#include <algorithm>

#include "base/text.h"

namespace tqlint {
namespace {

bool has_same_fingerprint(const Finding& old, const Finding& now) {
  return old.fingerprint == now.fingerprint;
}

/// Adding a layer moves the fingerprints of those with names like its own, but not the names.
bool has_same_layer(const Finding& old, const Finding& now) {
  return !old.layer.empty() && old.layer == valid_utf8(now.layer);
}

}  // namespace

std::vector<const Baseline::Entry*> match_findings(std::span<const Finding> findings,
                                                   const Baseline& baseline) {
  std::vector<const Baseline::Entry*> matches(findings.size());
  std::vector<bool> is_taken(baseline.entries.size());
  for (const auto is_same : {has_same_fingerprint, has_same_layer}) {
    for (size_t now = 0; now < findings.size(); ++now) {
      for (size_t old = 0; old < is_taken.size() && matches[now] == nullptr; ++old) {
        const Finding& candidate = baseline.entries[old].finding;
        if (!is_taken[old] && candidate.rule == findings[now].rule && is_same(candidate, findings[now])) {
          matches[now] = &baseline.entries[old];
          is_taken[old] = true;
        }
      }
    }
  }
  return matches;
}

std::vector<Finding> resolved_findings(const Subject& subject) {
  const Baseline& baseline = *subject.policy.baseline;
  const std::vector<const Baseline::Entry*> matches = match_findings(subject.findings, baseline);
  std::vector<Finding> resolved;
  for (const Baseline::Entry& entry : baseline.entries) {
    if (subject.stages_run.contains(entry.stage) && std::ranges::count(matches, &entry) == 0) {
      resolved.push_back(entry.finding);
    }
  }
  return resolved;
}

}  // namespace tqlint
