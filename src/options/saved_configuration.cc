#include "options/saved_configuration.h"

#include <algorithm>
#include <sstream>
#include <utility>

#include <toml++/toml.h>

#include "base/error.h"
#include "base/text.h"
#include "options/configuration.h"
#include "options/keep.h"

namespace tqlint {
namespace {

/// The options that give an operator its scheme. It goes by its first output's name, which is exact where a
/// layer's may stand for several.
void add_keeps(const std::string& name, Scheme scheme, Scheme usual, std::vector<Keep>& keeps) {
  if (name.empty()) {
    fail(
        "--save-config names layers by their tensors, and one that it has to name has none; export the model "
        "with its names");
  }
  if (scheme == float_scheme) {
    keeps.push_back({name, "keep-float", scheme});
    return;
  }
  if (scheme.activations != usual.activations) {
    keeps.push_back({name, scheme.activations == TensorType::INT16 ? "keep-int16" : "activations", scheme});
  }
  if (name_of(scheme.weights) != name_of(usual.weights)) {
    keeps.push_back({name, "weights", scheme});
  }
}

/// A file lists each option's patterns together.
std::vector<Keep> grouped_by_option(const std::vector<Keep>& keeps) {
  std::vector<Keep> grouped = keeps;
  std::ranges::stable_sort(
      grouped, {}, [&](const Keep& keep) { return std::ranges::find(keeps, keep.option, &Keep::option); });
  return grouped;
}

/// Saved schemes all name layers, so any other value of those keys is the user's own.
bool is_saved_kind(std::string_view key, const toml::node& value) {
  const auto names_layers = [](const toml::node& item) {
    return item.value_or(std::string()).find('=') != std::string::npos;
  };
  const toml::array* list = value.as_array();
  return (key == "activations" || key == "weights") && list != nullptr &&
         std::all_of(list->begin(), list->end(), names_layers);
}

}  // namespace

std::string configuration_for(const Settings& settings, const Model& model, const Overrides& widened) {
  std::vector<Keep> keeps = settings.keep;
  Overrides by_operator = widened;
  // Where the order of the patterns matters and a file cannot hold it, it names the operators.
  if (!keeps.empty()) {
    Overrides kept = kept_operators(model, keeps, settings.config.scheme);
    if (kept != kept_operators(model, grouped_by_option(keeps), settings.config.scheme)) {
      by_operator.merge(kept);
      keeps.clear();
    }
  }
  for (const auto& [op, scheme] : by_operator) {
    if (!model.op(op).outputs.empty()) {
      add_keeps(model.tensor({op.subgraph, model.op(op).outputs.front()}).name, scheme,
                settings.config.scheme, keeps);
    }
  }
  std::ostringstream text;
  const auto write = [&](const toml::table& keys) {
    text << toml::toml_formatter(keys, toml::format_flags::indent_array_elements) << '\n';
  };
  write(toml::table{{"version", 1}, {"fix", settings.fix}});
  // A later line overrides an earlier one, and a table would sort them.
  keeps = grouped_by_option(keeps);
  toml::array values;
  for (size_t i = 0; i < keeps.size(); ++i) {
    values.push_back(valid_utf8(value_of(keeps[i])));
    if (i + 1 == keeps.size() || keeps[i + 1].option != keeps[i].option) {
      write(toml::table{{keeps[i].option, std::exchange(values, {})}});
    }
  }
  for (const std::string_view option : {"keep-float", "keep-int16"}) {
    if (std::ranges::count(keeps, option, &Keep::option) == 0) {
      write(toml::table{{option, toml::array()}});
    }
  }
  return text.str();
}

bool is_saved_configuration(std::string_view text, const std::string& path) {
  refuse_deep_keys(text, path);
  const toml::table saved = toml::parse(configuration_for({}, {}, {}));
  try {
    const toml::table keys = toml::parse(text);
    for (const auto& [key, value] : keys) {
      if (!saved.contains(key) && !is_saved_kind(key.str(), value)) {
        return false;
      }
    }
    return keys.contains("version") && keys.contains("fix");
  } catch (const toml::parse_error&) {
    return false;
  }
}

}  // namespace tqlint
