#include "lint/baseline.h"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>

#include "base/text.h"

namespace tqlint {
namespace {

std::string fingerprint_key(const Finding& finding) {
  return finding.fingerprint;
}

/// Adding a layer moves the fingerprints of those with names like its own, but not the names.
std::string layer_key(const Finding& finding) {
  return valid_utf8(finding.layer);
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

bool is_no_worse(const Baseline& baseline, const Finding& old, const Finding& now) {
  return old.severity >= now.severity && old.other_layers.size() >= now.other_layers.size() &&
         (!baseline.records_causes || has_no_new_cause(old, now)) && has_no_tighter_limit(old, now);
}

/// For each finding, its partner in the baseline or null. None serves twice, and those that are no worse
/// choose first.
std::vector<const Finding*> partners_in(const Baseline& baseline, std::span<const Finding> findings) {
  std::vector<const Finding*> partners(findings.size());
  std::set<const Finding*> taken;
  for (const bool may_be_worse : {false, true}) {
    for (const auto key_of : {fingerprint_key, layer_key}) {
      std::multimap<std::pair<std::string, std::string>, const Finding*> left;
      for (const Finding& old : baseline.findings) {
        if (!taken.contains(&old) && !key_of(old).empty()) {
          left.emplace(std::pair(old.rule, key_of(old)), &old);
        }
      }
      for (size_t i = 0; i < findings.size(); ++i) {
        const std::pair key(findings[i].rule, key_of(findings[i]));
        for (auto old = left.lower_bound(key);
             partners[i] == nullptr && old != left.end() && old->first == key; ++old) {
          if (may_be_worse || is_no_worse(baseline, *old->second, findings[i])) {
            partners[i] = left.extract(old).mapped();
            taken.insert(partners[i]);
            break;
          }
        }
      }
    }
  }
  return partners;
}

using Parts = std::vector<std::string>;

/// From the file's name upward.
Parts parts_of(const std::filesystem::path& path) {
  Parts parts(path.begin(), path.end());
  std::ranges::reverse(parts);
  return parts;
}

/// With all the folders above it, any of which the report may have named.
Parts parts_of_model(const std::string& model) {
  return parts_of(valid_utf8(std::filesystem::absolute(model).lexically_normal().string()));
}

ptrdiff_t likeness(const Parts& one, const Parts& other) {
  return std::ranges::mismatch(one, other).in1 - one.begin();
}

/// Null if there is none, or two are equally like it.
const Baseline* entry_for(const Parts& model, const std::vector<Baseline>& baselines,
                          const std::vector<Parts>& known) {
  const Baseline* best = nullptr;
  ptrdiff_t best_likeness = 0;
  for (const Baseline& baseline : baselines) {
    const Parts entry = parts_of(baseline.model);
    const ptrdiff_t own = likeness(model, entry);
    const auto is_more_like = [&](const Parts& other) { return likeness(other, entry) > own; };
    if (own > 0 && own >= best_likeness && std::ranges::none_of(known, is_more_like)) {
      best = own > best_likeness ? &baseline : nullptr;
      best_likeness = own;
    }
  }
  return best;
}

}  // namespace

std::vector<bool> accepted_by_baseline(std::span<const Finding> findings, const Baseline& baseline) {
  std::vector<bool> is_accepted;
  for (size_t i = 0; const Finding* old : partners_in(baseline, findings)) {
    const Finding& now = findings[i++];
    is_accepted.push_back(old != nullptr && is_no_worse(baseline, *old, now));
  }
  return is_accepted;
}

std::vector<Finding> resolved_findings(std::span<const Finding> findings, const Baseline& baseline,
                                       const std::set<std::string>& checked_rules) {
  const std::vector<const Finding*> partners = partners_in(baseline, findings);
  std::vector<Finding> resolved;
  std::ranges::copy_if(baseline.findings, std::back_inserter(resolved), [&](const Finding& old) {
    return std::ranges::count(partners, &old) == 0 && checked_rules.contains(old.rule);
  });
  return resolved;
}

Baseline baseline_for(const std::string& model, const std::vector<Baseline>& baselines,
                      const std::set<std::string>& known, bool is_alone) {
  if (const auto same = std::ranges::find(baselines, valid_utf8(model), &Baseline::model);
      same != baselines.end()) {
    return *same;
  }
  std::vector<Parts> known_parts(known.size());
  std::ranges::transform(known, known_parts.begin(), parts_of_model);
  if (const Baseline* entry = entry_for(parts_of_model(model), baselines, known_parts)) {
    return *entry;
  }
  std::set<const Baseline*> taken;
  for (const Parts& other : known_parts) {
    taken.insert(entry_for(other, baselines, known_parts));
  }
  Baseline none{.file = baselines.front().file};
  for (const Baseline& baseline : baselines) {
    if (!taken.contains(&baseline)) {
      none.other_models.push_back(baseline.model);
    }
  }
  return is_alone && baselines.size() == 1 && !none.other_models.empty() ? baselines.front() : none;
}

}  // namespace tqlint
