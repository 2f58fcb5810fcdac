#include "job/option_values.h"
#include "job/options/groups.h"

namespace tqlint {

std::vector<Option> target_options() {
  constexpr std::string_view group = "Target";
  return {
      {.name = "target",
       .value = "NAME",
       .group = group,
       .help = "litert (default), micro, edgetpu or ethos-u",
       .set =
           [](Settings& s, Text text) {
             using enum Target;
             s.recipe.device.target = parse_word<Target>(
                 text, {{"litert", litert}, {"micro", micro}, {"edgetpu", edgetpu}, {"ethos-u", ethos_u}});
           }},
  };
}

}  // namespace tqlint
