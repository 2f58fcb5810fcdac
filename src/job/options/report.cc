#include "base/error.h"
#include "job/option_values.h"
#include "job/options/groups.h"

namespace tqlint {

std::vector<Option> report_options() {
  constexpr std::string_view group = "Reporting";
  return {
      {.name = "format",
       .value = "FORMAT",
       .group = group,
       .help = "Of standard output: text (default) or json",
       .set =
           [](Settings& s, Text text) {
             s.format = parse_word<Format>(text, {{"text", Format::text}, {"json", Format::json}});
           }},
      {.name = "all-layers",
       .group = group,
       .help = "List every layer of a long model, not only the worst",
       .set = [](Settings& s, Text /*text*/) { s.all_layers = true; }},
  };
}

}  // namespace tqlint
