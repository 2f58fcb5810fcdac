#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "dataset/class_names.h"
#include "dataset/conventions.h"
#include "options/option_values.h"
#include "options/rows/groups.h"

namespace tqlint {
namespace {

constexpr size_t most_samples = 1'000'000'000;
constexpr size_t highest_sample_rate = 10'000'000;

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

void set_classes(Settings& settings, Text text) {
  const bool is_file = is_file_not_list(text);
  settings.classes_file = is_file ? text : "";
  std::vector<std::string>& names = settings.preprocessing.classes;
  names = is_file ? read_class_names(open_storage(text), text) : parse_list(text);
  if (names.size() < 2 || std::ranges::count(names, "") > 0) {
    fail("'{}' is not two names of classes or more", text);
  }
}

}  // namespace

std::vector<Option> data_options() {
  return {
      {.name = "data",
       .value = "[NAME=]PATH",
       .help = "Calibration samples, for all inputs or the named one",
       .set = [](Settings& s, Text text) { s.data.push_back(parse_named_path(text)); },
       .repeats = true},
      {.name = "eval",
       .value = "[NAME=]PATH",
       .help = "Samples to measure on (default: the calibration samples)",
       .set = [](Settings& s, Text text) { s.evaluation.push_back(parse_named_path(text)); },
       .repeats = true,
       .need = Need::measurement},
      {.name = "samples",
       .value = "N",
       .help = "Use at most N samples, spread over the data, but measure on at least 10 (default: all)",
       .set = [](Settings& s, Text text) { s.samples = parse_count(text, most_samples); },
       .need = Need::samples},
      {.name = "save-samples",
       .value = "FOLDER",
       .help = "Save the first samples as the model sees them",
       .need = Need::samples,
       .saves_to = &Settings::save_samples,
       .product = Product::samples},
  };
}

std::vector<Option> preprocessing_options() {
  return {
      {.name = "mean",
       .value = "[NAME=]A[,B,C]",
       .help = "The model sees (x - mean) / std; one value, or one per channel",
       .set = [](Settings& s, Text text) { s.preprocessing.mean.push_back(parse_channel_values(text)); },
       .repeats = true,
       .need = Need::samples},
      {.name = "std",
       .value = "[NAME=]A[,B,C]",
       .help = "See --mean",
       .set = [](Settings& s, Text text) { s.preprocessing.deviation.push_back(parse_channel_values(text)); },
       .repeats = true,
       .need = Need::samples},
      {.name = "normalize",
       .value = "[NAME=]WAY",
       .help = "A usual mean and std: keras-tf, keras-caffe or torchvision",
       .set = add_preset,
       .repeats = true,
       .need = Need::samples},
      {.name = "bgr",
       .help = "Swap red and blue, for a model that takes BGR",
       .set = [](Settings& s, Text /*text*/) { s.preprocessing.bgr = true; },
       .need = Need::samples},
      {.name = "resize",
       .value = "WAY",
       .help = "Of image files: stretch (default), crop or letterbox",
       .set =
           [](Settings& s, Text text) {
             using enum Resize;
             s.preprocessing.resize =
                 parse_word<Resize>(text, {{"stretch", stretch}, {"crop", crop}, {"letterbox", letterbox}});
           },
       .need = Need::image_files},
      {.name = "columns",
       .value = "A,B,C..F",
       .help = "Of a table: the columns to feed, by name or number (default: all numbers)",
       .set = [](Settings& s, Text text) { s.preprocessing.columns = parse_list(text); },
       .need = Need::table},
      {.name = "label",
       .value = "COLUMN",
       .help = "Of a table: the column of labels",
       .set = [](Settings& s, Text text) { s.preprocessing.label = text; },
       .need = Need::table},
      {.name = "window",
       .value = "LENGTH[,STEP]",
       .help = "Split a table or a recording into windows (default: the input's length)",
       .set = set_window,
       .need = Need::windows},
      {.name = "sample-rate",
       .value = "HZ",
       .help = "The rate that the model takes; sound is resampled to it",
       .set = [](Settings& s,
                 Text text) { s.preprocessing.sample_rate = parse_count(text, highest_sample_rate); },
       .need = Need::sound},
      {.name = "classes",
       .value = "A,B...|FILE",
       .help = "The model's classes, in its order (default: from its metadata, else sorted)",
       .set = set_classes,
       .need = Need::labels_or_c_array},
  };
}

}  // namespace tqlint
