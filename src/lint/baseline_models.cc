#include "lint/baseline_models.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"

namespace tqlint {
namespace {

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
