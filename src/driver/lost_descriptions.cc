#include "driver/lost_descriptions.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "dataset/metadata.h"
#include "lint/context.h"
#include "model/entry.h"

namespace tqlint {

std::string lost_descriptions_remark(const Model& original, const Model& prepared) {
  const Declarations declarations(original);
  const std::vector<Entry> entries = entries_of(prepared);
  std::vector<std::string> lost;
  for (size_t i = 0; const Entry& before : entries_of(original)) {
    const Entry& now = entries.at(i++);
    const auto lacks = [](const std::vector<Port>& ports, const Port& port) {
      return std::ranges::count(ports, port.name, &Port::name) == 0;
    };
    for (const Port& port : before.inputs) {
      if (declarations.input(port.tensor) != nullptr && lacks(now.inputs, port)) {
        lost.push_back("input " + in_quotes(port.name));
      }
    }
    for (const Port& port : before.outputs) {
      if (declarations.output(port.tensor) != nullptr && lacks(now.outputs, port)) {
        lost.push_back("output " + in_quotes(port.name));
      }
    }
  }
  if (lost.empty()) {
    return "";
  }
  return fmt::format(
      "The metadata no longer describes {}, and gives new inputs and outputs only a name. MediaPipe Tasks "
      "finds no labels, anchors or preprocessing for those.",
      listed_briefly(lost));
}

}  // namespace tqlint
