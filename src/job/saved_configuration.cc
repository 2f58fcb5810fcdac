#include "job/saved_configuration.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace tqlint {

/// Operators go by their first output's name, which is exact where a layer's may stand for several.
std::string configuration_for(const Settings& settings, const Model& model,
                              const std::map<Place, TensorType>& widened) {
  std::string text = fmt::format("version = 1\nfix = {}\n", settings.fix);
  for (const TensorType type : {TensorType::FLOAT32, TensorType::INT16}) {
    std::vector<std::string> patterns;
    for (const Keep& keep : settings.keep) {
      if (keep.type == type) {
        patterns.push_back(keep.pattern);
      }
    }
    for (const auto& [op, chosen] : widened) {
      if (chosen == type && !model.op(op).outputs.empty()) {
        patterns.push_back(model.tensor({op.subgraph, model.op(op).outputs.front()}).name);
      }
    }
    text += fmt::format("keep-{} = [\n", type == TensorType::FLOAT32 ? "float" : "int16");
    for (const std::string& pattern : patterns) {
      text += fmt::format("  {},\n",
                          nlohmann::json(valid_utf8(pattern)).dump(-1, ' ', true));  // TOML reads it alike.
    }
    text += "]\n";
  }
  return text;
}

}  // namespace tqlint
