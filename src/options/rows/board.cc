#include "board/self_test.h"
#include "options/option_values.h"
#include "options/rows/groups.h"

namespace tqlint {

std::vector<Option> board_options() {
  return {
      {.name = "save-self-test",
       .value = "FILE",
       .help = "Save a few quantized inputs with their expected outputs, as .npz or .h",
       .set = [](Settings& /*settings*/, Text path) { check_self_test_name(path); },
       .saves_to = &Settings::save_self_test,
       .product = Product::self_test,
       .not_for = {Task::fix}},
      {.name = "captured-input",
       .value = "[NAME=]PATH",
       .help = "For compare: what the device's input held for the first samples; raw, .npy or printed",
       .set = [](Settings& s, Text text) { s.captured_inputs.push_back(parse_named_path(text)); },
       .repeats = true},
      {.name = "captured-output",
       .value = "[NAME=]PATH",
       .help = "The same, for an output",
       .set = [](Settings& s, Text text) { s.captured_outputs.push_back(parse_named_path(text)); },
       .repeats = true},
  };
}

}  // namespace tqlint
