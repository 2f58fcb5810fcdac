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
  for (const std::string& item : parse_list(text)) {
    settings.config.allowed.insert(parse_word(item, allowance_words));
  }
}

void set_activations(Settings& settings, Text text) {
  const auto [pattern, word] = parse_named(text);
  const auto type = parse_word<TensorType>(
      word, {{"int8", TensorType::INT8}, {"int16", TensorType::INT16}, {"dynamic", TensorType::FLOAT32}});
  if (pattern.empty()) {
    settings.config.scheme.activations = type;
  } else {
    settings.keep.push_back({pattern, "activations", {type}});
  }
}

void set_weights(Settings& settings, Text text) {
  const auto [pattern, word] = parse_named(text);
  if (pattern.empty()) {
    settings.config.scheme.weights.bits = parse_word<int>(word, {{"int8", 8}, {"int4", 4}});
    return;
  }
  // Blocks are for a saved configuration, to hold what a search chose.
  const auto format = parse_word<WeightFormat>(
      word, {{"int8", {8}}, {"int4", {4}}, {"int4-blocks", {4, Granularity::per_block}}});
  settings.keep.push_back({pattern, "weights", {.weights = format}});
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
  return {
      {.name = "output",
       .value = "FILE",
       .help =
           "Write the quantized model, unless an error stands; as a C array if FILE ends in .h, .c or .cc",
       .letter = 'o',
       .saves_to = &Settings::output,
       .product = Product::quantized,
       .not_for = {Task::compare}},
      {.name = "activations",
       .value = "[PATTERN=]TYPE",
       .help = "int8 (default), int16 for 16x8, or dynamic, which needs no data",
       .set = set_activations,
       .repeats = true,
       .accumulates = true,
       .need = Need::assigned_types},
      {.name = "weights",
       .value = "[PATTERN=]TYPE",
       .help = "int8 (default), or int4 where the target has a kernel for it",
       .set = set_weights,
       .repeats = true,
       .accumulates = true,
       .need = Need::assigned_types},
      {.name = "input-type",
       .value = "[NAME=]TYPE",
       .help = "int8, uint8, int16 or float32 (default: as the activations)",
       .set = [](Settings& s, Text text) { s.config.input_types.push_back(parse_port_type(text)); },
       .repeats = true,
       .need = Need::float_input},
      {.name = "output-type",
       .value = "[NAME=]TYPE",
       .help = "The same, for outputs",
       .set = [](Settings& s, Text text) { s.config.output_types.push_back(parse_port_type(text)); },
       .repeats = true,
       .need = Need::float_output},
      {.name = "allow",
       .value = "int16,float,dynamic,int4",
       .help = "Schemes for operators with no int8 form, and for mixed precision",
       .set = set_fallbacks,
       .repeats = true,
       .need = Need::allowed_scheme},
      {.name = "keep-float",
       .value = "PATTERN",
       .help = "Keep layers in float: an operator type, or a name with * and ?",
       .set = [](Settings& s, Text text) { s.keep.push_back({text, "keep-float", float_scheme}); },
       .repeats = true,
       .need = Need::assigned_types,
       .not_for = {Task::compare}},
      {.name = "keep-int16",
       .value = "PATTERN",
       .help = "The same, for 16-bit activations",
       .set = [](Settings& s, Text text) { s.keep.push_back({text, "keep-int16", {TensorType::INT16}}); },
       .repeats = true,
       .need = Need::assigned_types,
       .not_for = {Task::compare}},
      {.name = "per-tensor",
       .value = "WHICH",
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
       .help = "The oldest TensorFlow Lite that must load the file (default: 2.19)",
       .set = set_runtime,
       .need = Need::tflite_file},
      {.name = "save-ranges",
       .value = "FILE",
       .help = "Save the calibrated ranges as JSON",
       .saves_to = &Settings::save_ranges,
       .product = Product::ranges,
       .not_for = {Task::compare, Task::fix}},
      {.name = "ranges",
       .value = "FILE",
       .help = "Load saved ranges; several files merge, with each other and with --data",
       .set = [](Settings& s, Text text) { s.ranges.push_back(text); },
       .repeats = true,
       .need = Need::assigned_types,
       .not_for = {Task::compare, Task::fix}},
  };
}

}  // namespace tqlint
