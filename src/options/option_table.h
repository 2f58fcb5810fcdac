#pragma once

#include <algorithm>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "options/products.h"
#include "options/settings.h"

namespace tqlint {

/// What a job must have or do for an option to have any effect. See driver/idle_options.h.
enum class Need {
  nothing,
  tflite_file,
  assigned_types,  ///< tqlint chooses the types, and does not take them from a quantized file.
  float_input,
  float_output,
  allowed_scheme,  ///< Each scheme that it names is idle unless some operator has it.
  samples,
  image_files,
  table,
  windows,
  sound,
  labels_or_c_array,
  measurement,
  measured_layers,
  text_report,
  repair,
  open_dimension,
  joined_output,
  micro_target,
  baseline
};

/// Where a configuration file may give an option.
enum class Placement {
  model,   ///< At the top, or in a [[model]] section.
  run,     ///< Only at the top, since it concerns the run as a whole.
  nowhere  ///< It only overrules the file.
};

/// One option, as every front end offers it.
struct Option {
  std::string_view name;  ///< Without dashes in front: "input-type".
  /// Its form, for the help: "[NAME=]TYPE". Empty for a switch, which is set with no text. FILE, FOLDER and
  /// [NAME=]PATH also mark a path, which a configuration file gives from its own folder.
  std::string_view value;
  std::string_view help;
  void (*set)(Settings& settings, const std::string& text) = nullptr;
  bool repeats = false;
  char letter = '\0';
  bool accumulates = false;  ///< A flag adds to the configuration file's values, and does not replace them.
  Need need = Need::nothing;
  std::string_view checked_by;  ///< Of a limit: its rule. A run in which that is not checked is no pass.

  Placement placement = Placement::model;

  /// For one that says where to put something that a job makes from one model. It needs no `set`, unless to
  /// check the name.
  std::string Settings::* saves_to = nullptr;
  Product product = Product::quantized;  ///< What that is.

  /// The tasks that cannot honour it. They refuse it as a flag, and pass it over in a configuration file.
  std::vector<Task> not_for;

  std::string_view group;  ///< Its heading in the help, which the table sets.

  bool names_folder() const { return value == "FOLDER"; }
  bool applies_to(Task task) const { return std::ranges::count(not_for, task) == 0; }
};

/// As messages spell it: "-o", "--data".
std::string flag_of(const Option& option);

/// In the order that the help lists them.
std::span<const Option> all_options();

/// Those with a `saves_to`.
inline auto saving_options() {
  return all_options() | std::views::filter([](const Option& option) { return option.saves_to != nullptr; });
}

/// Throws an Error that names the option if the text is no value for it.
void set_option(const Option& option, const std::string& text, Settings& settings);

}  // namespace tqlint
