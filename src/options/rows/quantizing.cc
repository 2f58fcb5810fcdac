#include "base/error.h"
#include "options/option_values.h"
#include "options/rows/groups.h"

namespace tqlint {
namespace {

Named<TensorType> parse_port_type(Text text) {
  const Named<std::string> named = parse_named(text);
  return {named.name, parse_word<TensorType>(named.value, {{"int8", TensorType::INT8},
                                                           {"uint8", TensorType::UINT8},
                                                           {"int16", TensorType::INT16},
                                                           {"float32", TensorType::FLOAT32}})};
}

void set_fallbacks(Settings& settings, Text text) {
  Config& config = settings.config;
  for (const std::string& item : parse_list(text)) {
    *parse_word<bool*>(item, {{"int16", &config.allow_int16}, {"float", &config.allow_float}}) = true;
  }
}

void set_runtime(Settings& settings, Text text) {
  const std::optional<Release> release = parse_release(text);
  if (!release) {
    fail("'{}' is not a version such as 2.19", text);
  }
  settings.config.runtime = *release;
}

}  // namespace

std::vector<Option> quantizing_options() {
  constexpr std::string_view group = "Quantizing";
  return {
      {.name = "output",
       .value = "FILE",
       .group = group,
       .help =
           "Write the quantized model, unless an error stands; as a C array if FILE ends in .h, .c or .cc",
       .letter = 'o',
       .saves_to = &Settings::output,
       .product = Product::quantized,
       .not_for = {Task::compare}},
      {.name = "activations",
       .value = "TYPE",
       .group = group,
       .help = "int8 (default), or int16 for 16x8",
       .set =
           [](Settings& s, Text text) {
             s.config.scheme.activations =
                 parse_word<TensorType>(text, {{"int8", TensorType::INT8}, {"int16", TensorType::INT16}});
           },
       .need = Need::assigned_types},
      {.name = "input-type",
       .value = "[NAME=]TYPE",
       .group = group,
       .help = "int8, uint8, int16 or float32 (default: as the activations)",
       .set = [](Settings& s, Text text) { s.config.input_types.push_back(parse_port_type(text)); },
       .repeats = true,
       .need = Need::float_input},
      {.name = "output-type",
       .value = "[NAME=]TYPE",
       .group = group,
       .help = "The same, for outputs",
       .set = [](Settings& s, Text text) { s.config.output_types.push_back(parse_port_type(text)); },
       .repeats = true,
       .need = Need::float_output},
      {.name = "allow",
       .value = "int16,float",
       .group = group,
       .help = "Fallbacks for operators that have no int8 form",
       .set = set_fallbacks,
       .repeats = true,
       .need = Need::wider_operator},
      {.name = "keep-float",
       .value = "PATTERN",
       .group = group,
       .help = "Keep layers in float: an operator type, or a name with * and ?",
       .set = [](Settings& s, Text text) { s.keep.push_back({text, TensorType::FLOAT32}); },
       .repeats = true,
       .need = Need::assigned_types,
       .not_for = {Task::compare}},
      {.name = "keep-int16",
       .value = "PATTERN",
       .group = group,
       .help = "The same, for 16-bit activations",
       .set = [](Settings& s, Text text) { s.keep.push_back({text, TensorType::INT16}); },
       .repeats = true,
       .need = Need::assigned_types,
       .not_for = {Task::compare}},
      {.name = "per-tensor",
       .value = "WHICH",
       .group = group,
       .help = "Weights with one scale: none (default), dense (default on micro) or all",
       .set =
           [](Settings& s, Text text) {
             using enum Granularity;
             s.per_tensor = parse_word<Granularity>(
                 text, {{"none", per_channel}, {"dense", per_tensor_if_dense}, {"all", per_tensor}});
           },
       .need = Need::assigned_types},
      {.name = "runtime-version",
       .value = "X.Y",
       .group = group,
       .help = "The oldest TensorFlow Lite that must load the file (default: 2.19)",
       .set = set_runtime,
       .need = Need::tflite_file},
      {.name = "save-ranges",
       .value = "FILE",
       .group = group,
       .help = "Save the calibrated ranges as JSON",
       .saves_to = &Settings::save_ranges,
       .not_for = {Task::compare, Task::fix}},
      {.name = "ranges",
       .value = "FILE",
       .group = group,
       .help = "Load saved ranges; several files merge, with each other and with --data",
       .set = [](Settings& s, Text text) { s.ranges.push_back(text); },
       .repeats = true,
       .need = Need::assigned_types,
       .not_for = {Task::compare, Task::fix}},
  };
}

}  // namespace tqlint
