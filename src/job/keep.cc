#include "job/keep.h"

#include <algorithm>

#include <fnmatch.h>

#include "base/error.h"
#include "base/text.h"
#include "model/layer_name.h"

namespace tqlint {
namespace {

/// All that a pattern may call an operator.
std::vector<std::string> names_of(const Subgraph& graph, const Operator& op) {
  const std::string layer = layer_name(graph, op);
  std::vector<std::string> names{name_of(op), layer, layer.substr(layer.rfind('/') + 1)};
  for (const int output : op.outputs) {
    names.push_back(graph.tensors[output].name);
  }
  return names;
}

/// A name with brackets or the like in it matches itself too.
bool matches(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace

std::map<Place, TensorType> kept_operators(const Model& model, std::span<const Keep> keep) {
  std::map<Place, TensorType> kept;
  for (const Keep& wish : keep) {
    std::vector<std::string> all_names;
    bool is_used = false;
    for (const Place place : operator_places(model)) {
      const std::vector<std::string> names = names_of(model.subgraphs[place.subgraph], model.op(place));
      if (std::ranges::any_of(names, [&](const std::string& name) { return matches(wish.pattern, name); })) {
        kept[place] = wish.type;
        is_used = true;
      }
      all_names.insert(all_names.end(), names.begin(), names.end());
    }
    if (!is_used) {
      const std::optional<std::string> near = nearest(wish.pattern, all_names);
      fail("--keep-{}: '{}' is no layer, tensor or operator type of this model{}",
           wish.type == TensorType::FLOAT32 ? "float" : "int16", wish.pattern,
           near ? fmt::format("; did you mean '{}'?", *near) : "");
    }
  }
  return kept;
}

}  // namespace tqlint
