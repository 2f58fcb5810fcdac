#include "optimize/layer_patterns.h"

#include <algorithm>
#include <regex>

#include <fnmatch.h>

#include "base/text.h"
#include "model/layer_name.h"
#include "model/torch_module.h"
#include "ops/table.h"

namespace tqlint {
namespace {

/// The most operators that a pattern may name beside those that it is for.
constexpr size_t most_extra_matches = 3;

/// A name with brackets or the like in it matches itself too.
bool matches(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace

LayerPatterns::LayerPatterns(const Model& model) : model_(model) {
  for (const Place place : operator_places(model)) {
    const Subgraph& graph = model.subgraphs[place.subgraph];
    const Operator& op = model.op(place);
    const std::string scope = operator_scope(graph, op);
    std::vector<std::string>& names =
        names_[place] = {name_of(op), scope, scope.substr(scope.rfind('/') + 1)};
    if (const std::optional<TorchModule> module = torch_module_of(graph, op)) {
      names.insert(names.end(), {module->path, module->type});
    }
    for (const int output : op.outputs) {
      names.push_back(graph.tensors[output].name);
    }
    for (const std::string& name : std::vector(names)) {
      names.push_back(valid_utf8(name));  // As reports spell it.
    }
    std::ranges::sort(names);
    names.erase(std::ranges::unique(names).begin(), names.end());
  }
}

std::set<Place> LayerPatterns::operators_named(const std::string& pattern) const {
  std::set<Place> named;
  for (const auto& [place, names] : names_) {
    if (std::ranges::any_of(names, [&](const std::string& name) { return matches(pattern, name); })) {
      named.insert(place);
    }
  }
  return named;
}

std::vector<std::string> LayerPatterns::all_names() const {
  std::vector<std::string> all;
  for (const auto& [place, names] : names_) {
    all.insert(all.end(), names.begin(), names.end());
  }
  return all;
}

/// From the easiest to read to the narrowest, without those that cannot be shown as they are.
std::vector<std::string> LayerPatterns::candidates_for(Place op) const {
  const Subgraph& graph = model_.subgraphs[op.subgraph];
  const Operator& stored = model_.op(op);
  const std::string layer = layer_name(graph, stored);
  std::vector<std::string> candidates{layer};
  const char separator = separator_in(layer);
  for (size_t end = layer.rfind(separator); end != std::string::npos && end > 0;
       end = layer.rfind(separator, end - 1)) {
    candidates.push_back(layer.substr(0, end + 1) + "*");
  }
  if (const std::optional<TorchModule> module = torch_module_of(graph, stored)) {
    static const std::regex index(R"(\.\d+\.)");
    candidates.insert(candidates.end(), {module->type, std::regex_replace(layer, index, ".*.")});
  }
  if (!stored.outputs.empty()) {
    const std::string& tensor = graph.tensors[stored.outputs.front()].name;
    if (const size_t end = tensor.find(';'); end != std::string::npos) {
      candidates.push_back(tensor.substr(0, end) + ";*");
    }
    candidates.push_back(tensor);
  }
  candidates.insert(candidates.begin() + 1, name_of(stored));
  // An option's parser would take a leading dash for another option.
  std::erase_if(candidates, [](const std::string& name) {
    return name.empty() || name.front() == '-' || printable(name) != name;
  });
  return candidates;
}

bool LayerPatterns::is_close_fit(const std::set<Place>& named, const std::set<Place>& wanted) const {
  size_t extra_matches = 0;
  for (const Place place : named) {
    const bool has_weights = !definition_of(model_.op(place)).quantization.weights.empty();
    if (!wanted.contains(place) && (has_weights || ++extra_matches > most_extra_matches)) {
      return false;
    }
  }
  return true;
}

std::vector<std::string> LayerPatterns::patterns_for(const std::set<Place>& operators) const {
  std::vector<std::string> patterns;
  std::set<Place> left = operators;
  std::map<std::string, std::set<Place>> named_by;  // Operators have most of their candidates in common.
  while (!left.empty()) {
    const Place op = *left.begin();
    const std::vector<std::string> candidates = candidates_for(op);
    std::string best = candidates.empty() ? name_of(model_.op(op)) : candidates.back();
    ptrdiff_t most_covered = 0;
    for (const std::string& candidate : candidates) {
      if (!named_by.contains(candidate)) {
        named_by[candidate] = operators_named(candidate);
      }
      const std::set<Place>& named = named_by[candidate];
      const ptrdiff_t covered =
          std::ranges::count_if(named, [&](Place place) { return left.contains(place); });
      // A type says less than a name, and is worth it only for several operators at once.
      const bool is_vague =
          candidate == name_of(model_.op(op)) && covered <= std::ptrdiff_t{most_extra_matches};
      if (covered > most_covered && !is_vague && named.contains(op) && is_close_fit(named, operators)) {
        best = candidate;
        most_covered = covered;
      }
    }
    left.erase(op);
    for (const Place place : operators_named(best)) {
      left.erase(place);
    }
    patterns.push_back(std::move(best));
  }
  return patterns;
}

}  // namespace tqlint
