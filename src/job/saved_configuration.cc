#include "job/saved_configuration.h"

#include <sstream>

#include <toml++/toml.h>

#include "base/text.h"

namespace tqlint {
namespace {

/// Operators go by their first output's name, which is exact where a layer's may stand for several.
toml::array patterns_for(TensorType type, const Settings& settings, const Model& model,
                         const std::map<Place, TensorType>& widened) {
  toml::array patterns;
  for (const Keep& keep : settings.keep) {
    if (keep.type == type) {
      patterns.push_back(valid_utf8(keep.pattern));
    }
  }
  for (const auto& [op, chosen] : widened) {
    if (chosen == type && !model.op(op).outputs.empty()) {
      patterns.push_back(valid_utf8(model.tensor({op.subgraph, model.op(op).outputs.front()}).name));
    }
  }
  return patterns;
}

}  // namespace

std::string configuration_for(const Settings& settings, const Model& model,
                              const std::map<Place, TensorType>& widened) {
  const toml::table root{{"version", 1},
                         {"fix", settings.fix},
                         {"keep-float", patterns_for(TensorType::FLOAT32, settings, model, widened)},
                         {"keep-int16", patterns_for(TensorType::INT16, settings, model, widened)}};
  std::ostringstream text;
  text << toml::toml_formatter(root, toml::format_flags::indent_array_elements) << '\n';
  return text.str();
}

}  // namespace tqlint
