#include "job/option_table.h"

#include <cmath>

#include "base/error.h"
#include "dataset/conventions.h"
#include "job/option_values.h"

namespace tqlint {
namespace {

using Text = const std::string&;

constexpr size_t most_threads = 1024;
constexpr size_t most_samples = 1'000'000'000;

Named<std::vector<float>> parse_channel_values(Text text) {
  const Named<std::string> named = parse_named(text);
  std::vector<float> values;
  for (const std::string& item : parse_list(named.value)) {
    values.push_back(static_cast<float>(parse_number(item)));
    if (!std::isfinite(values.back())) {
      fail("{} is too large", item);
    }
  }
  return {named.name, values};
}

Named<TensorType> parse_port_type(Text text) {
  const Named<std::string> named = parse_named(text);
  return {named.name, parse_word<TensorType>(named.value, {{"int8", TensorType::INT8},
                                                           {"uint8", TensorType::UINT8},
                                                           {"int16", TensorType::INT16},
                                                           {"float32", TensorType::FLOAT32}})};
}

void set_fallbacks(Settings& settings, Text text) {
  Recipe& recipe = settings.recipe;
  for (const std::string& item : parse_list(text)) {
    *parse_word<bool*>(item, {{"int16", &recipe.allow_int16}, {"float", &recipe.allow_float}}) = true;
  }
}

void set_runtime(Settings& settings, Text text) {
  const std::optional<Release> release = parse_release(text);
  if (!release) {
    fail("'{}' is not a version such as 2.19", text);
  }
  settings.recipe.runtime = *release;
}

void add_preset(Settings& settings, Text text) {
  const Named<std::string> named = parse_named(text);
  std::vector<std::string> names;
  for (const Preset& preset : presets()) {
    if (preset.name == named.value) {
      settings.preprocessing.preset.push_back({named.name, preset});
      return;
    }
    names.emplace_back(preset.name);
  }
  unknown_word(named.value, names);
}

void set_window(Settings& settings, Text text) {
  const std::vector<std::string> items = parse_list(text);
  if (items.size() > 2) {
    fail("'{}' is not LENGTH or LENGTH,STEP", text);
  }
  settings.preprocessing.window = {parse_count(items.front(), most_samples),
                                   parse_count(items.back(), most_samples)};
}

std::vector<Option> data_options() {
  constexpr std::string_view group = "Data";
  return {
      {.name = "data",
       .value = "[NAME=]PATH",
       .group = group,
       .help = "Calibration samples, for all inputs or the named one",
       .set = [](Settings& s, Text text) { s.data.push_back(parse_named_path(text)); },
       .repeats = true},
      {.name = "eval",
       .value = "[NAME=]PATH",
       .group = group,
       .help = "Samples to measure on (default: the calibration samples)",
       .set = [](Settings& s, Text text) { s.evaluation.push_back(parse_named_path(text)); },
       .repeats = true},
      {.name = "samples",
       .value = "N",
       .group = group,
       .help = "Use at most N samples, spread over the data (default: all)",
       .set = [](Settings& s, Text text) { s.samples = parse_count(text, most_samples); }},
      {.name = "save-samples",
       .value = "FOLDER",
       .group = group,
       .help = "Save the first samples as the model sees them",
       .set = [](Settings& s, Text text) { s.save_samples = text; }},
  };
}

std::vector<Option> preprocessing_options() {
  constexpr std::string_view group = "Preparing samples";
  return {
      {.name = "mean",
       .value = "[NAME=]A[,B,C]",
       .group = group,
       .help = "The model sees (x - mean) / std; one value, or one per channel",
       .set = [](Settings& s, Text text) { s.preprocessing.mean.push_back(parse_channel_values(text)); },
       .repeats = true},
      {.name = "std",
       .value = "[NAME=]A[,B,C]",
       .group = group,
       .help = "See --mean",
       .set = [](Settings& s, Text text) { s.preprocessing.deviation.push_back(parse_channel_values(text)); },
       .repeats = true},
      {.name = "normalize",
       .value = "[NAME=]WAY",
       .group = group,
       .help = "A usual mean and std: keras-tf, keras-caffe or torchvision",
       .set = add_preset,
       .repeats = true},
      {.name = "bgr",
       .group = group,
       .help = "Swap red and blue, for a model that takes BGR",
       .set = [](Settings& s, Text /*text*/) { s.preprocessing.bgr = true; }},
      {.name = "resize",
       .value = "WAY",
       .group = group,
       .help = "Of image files: stretch (default), crop or letterbox",
       .set =
           [](Settings& s, Text text) {
             using enum Resize;
             s.preprocessing.resize =
                 parse_word<Resize>(text, {{"stretch", stretch}, {"crop", crop}, {"letterbox", letterbox}});
           }},
      {.name = "columns",
       .value = "A,B,C..F",
       .group = group,
       .help = "Of a table: the columns to feed, by name or number (default: all numbers)",
       .set = [](Settings& s, Text text) { s.preprocessing.columns = parse_list(text); }},
      {.name = "label",
       .value = "COLUMN",
       .group = group,
       .help = "Of a table: the column of labels",
       .set = [](Settings& s, Text text) { s.preprocessing.label = text; }},
      {.name = "window",
       .value = "LENGTH[,STEP]",
       .group = group,
       .help = "Cut a table or a WAV file into windows (default: the input's length)",
       .set = set_window},
  };
}

std::vector<Option> quantizing_options() {
  constexpr std::string_view group = "Quantizing";
  return {
      {.name = "output",
       .value = "FILE",
       .group = group,
       .help = "Write the quantized model, unless an error stands",
       .set = [](Settings& s, Text text) { s.output = text; },
       .letter = 'o'},
      {.name = "activations",
       .value = "TYPE",
       .group = group,
       .help = "int8 (default), or int16 for 16x8",
       .set =
           [](Settings& s, Text text) {
             s.recipe.activations =
                 parse_word<TensorType>(text, {{"int8", TensorType::INT8}, {"int16", TensorType::INT16}});
           }},
      {.name = "input-type",
       .value = "[NAME=]TYPE",
       .group = group,
       .help = "int8, uint8, int16 or float32 (default: as the activations)",
       .set = [](Settings& s, Text text) { s.recipe.input_types.push_back(parse_port_type(text)); },
       .repeats = true},
      {.name = "output-type",
       .value = "[NAME=]TYPE",
       .group = group,
       .help = "The same, for outputs",
       .set = [](Settings& s, Text text) { s.recipe.output_types.push_back(parse_port_type(text)); },
       .repeats = true},
      {.name = "allow",
       .value = "int16,float",
       .group = group,
       .help = "Fallbacks for operators that have no int8 form",
       .set = set_fallbacks,
       .repeats = true},
      {.name = "keep-float",
       .value = "PATTERN",
       .group = group,
       .help = "Keep layers in float: an operator type, or a name with * and ?",
       .set = [](Settings& s, Text text) { s.keep.push_back({text, TensorType::FLOAT32}); },
       .repeats = true},
      {.name = "keep-int16",
       .value = "PATTERN",
       .group = group,
       .help = "The same, for 16-bit activations",
       .set = [](Settings& s, Text text) { s.keep.push_back({text, TensorType::INT16}); },
       .repeats = true},
      {.name = "per-tensor",
       .value = "WHICH",
       .group = group,
       .help = "Weights with one scale, not one per channel: none (default), dense or all",
       .set =
           [](Settings& s, Text text) {
             using enum PerTensorWeights;
             s.recipe.per_tensor =
                 parse_word<PerTensorWeights>(text, {{"none", none}, {"dense", dense}, {"all", all}});
           }},
      {.name = "runtime-version",
       .value = "X.Y",
       .group = group,
       .help = "The oldest TensorFlow Lite that must load the file (default: 2.19)",
       .set = set_runtime},
      {.name = "save-ranges",
       .value = "FILE",
       .group = group,
       .help = "Save the calibrated ranges as JSON",
       .set = [](Settings& s, Text text) { s.save_ranges = text; }},
      {.name = "ranges",
       .value = "FILE",
       .group = group,
       .help = "Load saved ranges; several files merge, with each other and with --data",
       .set = [](Settings& s, Text text) { s.ranges.push_back(text); },
       .repeats = true},
  };
}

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

std::vector<Option> general_options() {
  return {
      {.name = "threads",
       .value = "N",
       .group = "General",
       .help = "No result depends on it (default: the cores available)",
       .set = [](Settings& s, Text text) { s.threads = static_cast<int>(parse_count(text, most_threads)); }},
  };
}

std::vector<Option> build_table() {
  std::vector<Option> table;
  for (const auto group : {data_options, preprocessing_options, quantizing_options, gate_options,
                           report_options, general_options}) {
    const std::vector<Option> options = group();
    table.insert(table.end(), options.begin(), options.end());
  }
  return table;
}

}  // namespace

std::span<const Option> all_options() {
  static const std::vector<Option> table = build_table();
  return table;
}

void set_option(const Option& option, const std::string& text, Settings& settings) {
  if (text.empty() && !option.value.empty()) {
    fail("--{} needs a value: {}", option.name, option.value);
  }
  try {
    option.set(settings, text);
  } catch (const Error& error) {
    fail("--{}: {}", option.name, error.what());
  }
}

}  // namespace tqlint
