#include "lint/baseline.h"

#include <algorithm>
#include <functional>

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

bool has_no_new_cause(const Finding& old, const Finding& now) {
  return std::ranges::all_of(now.causes, [&](const auto& cause) {
    const auto known = old.causes.find(cause.first);
    return known != old.causes.end() && known->second >= cause.second;
  });
}

bool has_no_tighter_limit(const Finding& old, const Finding& now) {
  return std::ranges::all_of(now.limits, [&](const auto& limit) {
    const auto& [option, value] = limit;
    const auto known = old.limits.find(option);
    return known != old.limits.end() &&
           (option.starts_with("min-") ? value <= known->second : value >= known->second);
  });
}

/// Pairs findings with those of a baseline, each at most once.
class Pairing {
 public:
  Pairing(std::span<const Finding> findings, const Baseline& baseline)
      : findings_(findings),
        baseline_(baseline),
        is_paired_(findings.size()),
        is_taken_(baseline.findings.size()) {}

  void pair_those_no_worse() {
    pair_where([&](const Finding& old, const Finding& now) {
      return old.severity >= now.severity && old.other_layers.size() >= now.other_layers.size() &&
             (!baseline_.records_causes || has_no_new_cause(old, now)) && has_no_tighter_limit(old, now);
    });
  }

  void pair_the_rest() {
    pair_where([](const Finding& /*old*/, const Finding& /*now*/) { return true; });
  }

  const std::vector<bool>& is_paired() const { return is_paired_; }
  bool is_taken(size_t old) const { return is_taken_[old]; }

 private:
  void pair_where(const std::function<bool(const Finding&, const Finding&)>& suits) {
    for (const auto is_same : {has_same_fingerprint, has_same_layer}) {
      for (size_t now = 0; now < findings_.size(); ++now) {
        for (size_t old = 0; old < is_taken_.size() && !is_paired_[now]; ++old) {
          const Finding& candidate = baseline_.findings[old];
          if (!is_taken_[old] && candidate.rule == findings_[now].rule &&
              is_same(candidate, findings_[now]) && suits(candidate, findings_[now])) {
            is_paired_[now] = true;
            is_taken_[old] = true;
          }
        }
      }
    }
  }

  std::span<const Finding> findings_;
  const Baseline& baseline_;
  std::vector<bool> is_paired_;
  std::vector<bool> is_taken_;
};

}  // namespace

std::vector<bool> forgiven_findings(std::span<const Finding> findings, const Baseline& baseline) {
  Pairing pairing(findings, baseline);
  pairing.pair_those_no_worse();
  return pairing.is_paired();
}

std::vector<Finding> resolved_findings(std::span<const Finding> findings, const Baseline& baseline,
                                       const std::set<std::string>& checked_rules) {
  Pairing pairing(findings, baseline);
  pairing.pair_those_no_worse();
  pairing.pair_the_rest();
  std::vector<Finding> resolved;
  for (size_t old = 0; old < baseline.findings.size(); ++old) {
    if (!pairing.is_taken(old) && checked_rules.contains(baseline.findings[old].rule)) {
      resolved.push_back(baseline.findings[old]);
    }
  }
  return resolved;
}

}  // namespace tqlint
