#include "options/keep.h"

#include "base/error.h"
#include "base/text.h"
#include "optimize/layer_patterns.h"

namespace tqlint {

Overrides kept_operators(const Model& model, std::span<const Keep> keep, Scheme usual) {
  Overrides kept;
  const LayerPatterns patterns(model);
  for (const Keep& wish : keep) {
    const std::set<Place> named = patterns.operators_named(wish.pattern);
    for (const Place place : named) {
      kept[place] = widened_to(wish.type, usual);
    }
    if (named.empty()) {
      const std::optional<std::string> near = nearest(wish.pattern, patterns.all_names());
      fail("--keep-{}: '{}' is no layer, tensor or operator type of this model{}",
           wish.type == TensorType::FLOAT32 ? "float" : "int16", wish.pattern,
           near ? fmt::format("; did you mean '{}'?", *near) : "");
    }
  }
  return kept;
}

}  // namespace tqlint
