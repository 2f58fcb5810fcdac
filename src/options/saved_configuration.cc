#include "options/saved_configuration.h"

#include <filesystem>
#include <sstream>

#include <toml++/toml.h>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "options/configuration.h"

namespace tqlint {
namespace {

/// Operators go by their first output's name, which is exact where a layer's may stand for several.
toml::array patterns_for(TensorType type, const Settings& settings, const Model& model,
                         const Overrides& widened) {
  toml::array patterns;
  for (const Keep& keep : settings.keep) {
    if (keep.type == type) {
      patterns.push_back(valid_utf8(keep.pattern));
    }
  }
  for (const auto& [op, chosen] : widened) {
    if (chosen.activations == type && !model.op(op).outputs.empty()) {
      patterns.push_back(valid_utf8(model.tensor({op.subgraph, model.op(op).outputs.front()}).name));
    }
  }
  return patterns;
}

/// Empty for a file that is no TOML.
toml::table keys_in(const std::string& path) {
  const Bytes content = map_file(path);
  refuse_deep_keys(content.text(), path);
  try {
    return toml::parse(content.text());
  } catch (const toml::parse_error&) {
    return {};
  }
}

}  // namespace

std::string configuration_for(const Settings& settings, const Model& model, const Overrides& widened) {
  const toml::table root{{"version", 1},
                         {"fix", settings.fix},
                         {"keep-float", patterns_for(TensorType::FLOAT32, settings, model, widened)},
                         {"keep-int16", patterns_for(TensorType::INT16, settings, model, widened)}};
  std::ostringstream text;
  text << toml::toml_formatter(root, toml::format_flags::indent_array_elements) << '\n';
  return text.str();
}

void check_spares_configuration(const std::string& path) {
  if (std::error_code missing; !std::filesystem::is_regular_file(path, missing) || is_standard_output(path)) {
    return;
  }
  const toml::table saved = toml::parse(configuration_for({}, {}, {}));
  for (const auto& [key, value] : keys_in(path)) {
    if (!saved.contains(key)) {
      fail("{}: this configuration also sets {}, which would be lost; choose another name for --save-config",
           path, printable(key.str()));
    }
  }
}

}  // namespace tqlint
