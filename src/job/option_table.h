#pragma once

#include <span>
#include <string>
#include <string_view>

#include "job/settings.h"

namespace tqlint {

/// One option, as every front end offers it.
struct Option {
  std::string_view name;  ///< Without dashes in front: "input-type".
  std::string_view
      value;  ///< Its form, for the help: "[NAME=]TYPE". Empty for a switch, which is set with no text.
  std::string_view group;
  std::string_view help;
  void (*set)(Settings& settings, const std::string& text) = nullptr;
  bool repeats = false;
  char letter = '\0';
};

/// In the order that the help lists them.
std::span<const Option> all_options();

/// Throws an Error that names the option if the text is no value for it.
void set_option(const Option& option, const std::string& text, Settings& settings);

}  // namespace tqlint
