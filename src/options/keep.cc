#include "options/keep.h"

#include <algorithm>
#include <regex>

#include "base/error.h"
#include "base/text.h"
#include "optimize/layer_patterns.h"

namespace tqlint {
namespace {

/// A PyTorch module may have no operators but its children's, and the file lacks the names of ModuleLists.
std::set<Place> operators_meant(const LayerPatterns& patterns, const std::string& pattern) {
  static const std::regex list_name(R"(\.[A-Za-z_]\w*(?=\.(\d+(\.|$)|\*\.)))");
  const std::string as_exported =
      std::regex_replace(pattern, list_name, "", std::regex_constants::format_first_only);
  for (const std::string& spelling : {pattern, pattern + ".*", as_exported, as_exported + ".*"}) {
    if (std::set<Place> named = patterns.operators_named(spelling); !named.empty()) {
      return named;
    }
  }
  return {};
}

Scheme scheme_after(const Keep& one, Scheme before, Scheme usual) {
  if (one.option != "weights") {
    return one.scheme == float_scheme ? float_scheme : Scheme{one.scheme.activations, usual.weights};
  }
  const bool has_blocks = one.scheme.weights.granularity == Granularity::per_block;
  const WeightFormat format{one.scheme.weights.bits,
                            has_blocks ? Granularity::per_block : usual.weights.granularity};
  return before == float_scheme ? before : Scheme{before.activations, format};
}

}  // namespace

Overrides kept_operators(const Model& model, std::span<const Keep> keep, Scheme usual) {
  Overrides kept;
  const LayerPatterns patterns(model);
  std::vector<Keep> ordered(keep.begin(), keep.end());
  std::ranges::stable_partition(ordered, [](const Keep& one) { return one.option != "weights"; });
  for (const Keep& one : ordered) {
    const std::set<Place> named = operators_meant(patterns, one.pattern);
    for (const Place place : named) {
      Scheme& scheme = kept.try_emplace(place, usual).first->second;
      scheme = scheme_after(one, scheme, usual);
    }
    if (named.empty()) {
      const std::optional<std::string> near = nearest(one.pattern, patterns.all_names());
      fail("--{}: '{}' is no layer, tensor or operator type of this model{}", one.option, one.pattern,
           near ? fmt::format("; did you mean '{}'?", *near) : "");
    }
  }
  return kept;
}

std::string value_of(const Keep& keep) {
  if (keep.option.starts_with("keep")) {
    return keep.pattern;
  }
  return keep.pattern + "=" +
         (keep.option == "weights" ? name_of(keep.scheme.weights) : activations_name(keep.scheme));
}

}  // namespace tqlint
