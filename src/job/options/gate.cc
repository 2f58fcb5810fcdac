#include "base/error.h"
#include "job/option_values.h"
#include "job/options/groups.h"

namespace tqlint {

std::vector<Option> gate_options() {
  constexpr std::string_view group = "Passing and failing";
  return {
      {.name = "min-sqnr",
       .value = "DB",
       .group = group,
       .help = "Fail if an output has less signal over noise than this",
       .set = [](Settings& s, Text text) { s.budget.min_sqnr_db = parse_number(text); }},
      {.name = "max-drop",
       .value = "POINTS",
       .group = group,
       .help = "Fail if top-1 accuracy (without labels, agreement) falls by more",
       .set = [](Settings& s, Text text) { s.budget.max_drop_points = parse_number(text); }},
      {.name = "force",
       .group = group,
       .help = "Go on and write despite errors; the exit status still tells",
       .set = [](Settings& s, Text /*text*/) { s.force = true; }},
  };
}

}  // namespace tqlint
