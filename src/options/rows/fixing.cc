#include <limits>

#include "options/option_values.h"
#include "options/rows/groups.h"

namespace tqlint {
namespace {

void add_input_shape(Settings& settings, Text text) {
  const Named<std::string> named = parse_named(text);
  Shape shape;
  for (const std::string& size : parse_list(named.value)) {
    shape.push_back(static_cast<int>(parse_count(size, std::numeric_limits<int>::max())));
  }
  settings.input_shapes.push_back({named.name, shape});
}

}  // namespace

std::vector<Option> fixing_options() {
  return {
      {.name = "fix",
       .help = "Repair what can be repaired, and tune the quantization",
       .set = [](Settings& s, Text /*text*/) { s.fix = true; },
       .need = Need::repair},
      {.name = "input-shape",
       .value = "[NAME=]A,B,C",
       .help = "With --fix, pin an input's open dimensions",
       .set = add_input_shape,
       .repeats = true,
       .need = Need::open_dimension},
      {.name = "split-outputs",
       .help = "With --fix, an output that joins unlike ranges may become several",
       .set = [](Settings& s, Text /*text*/) { s.split_outputs = true; },
       .need = Need::joined_output},
      {.name = "save-config",
       .value = "FILE",
       .help = "Save the layers that a budget widened, for --config to repeat with no search",
       .need = Need::assigned_types,
       .saves_to = &Settings::save_configuration,
       .product = Product::configuration,
       .not_for = {Task::fix}},
  };
}

}  // namespace tqlint
