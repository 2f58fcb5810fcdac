#include "options/option_table.h"

#include "base/error.h"
#include "options/rows/groups.h"

namespace tqlint {
namespace {

std::vector<Option> build_table() {
  std::vector<Option> table;
  for (const auto group :
       {data_options, preprocessing_options, quantizing_options, application_options, target_options,
        board_options, fixing_options, gate_options, report_options, general_options}) {
    const std::vector<Option> options = group();
    table.insert(table.end(), options.begin(), options.end());
  }
  return table;
}

}  // namespace

std::string flag_of(const Option& option) {
  return option.letter != '\0' ? fmt::format("-{}", option.letter) : fmt::format("--{}", option.name);
}

std::span<const Option> all_options() {
  static const std::vector<Option> table = build_table();
  return table;
}

std::span<const Option> saving_options() {
  static const std::vector<Option> table = [] {
    std::vector<Option> options = build_table();
    std::erase_if(options, [](const Option& option) { return option.saves_to == nullptr; });
    return options;
  }();
  return table;
}

void set_option(const Option& option, const std::string& text, Settings& settings) {
  if (text.empty() && !option.value.empty()) {
    fail("--{} needs a value: {}", option.name, option.value);
  }
  try {
    if (option.set != nullptr) {
      option.set(settings, text);
    }
    if (option.saves_to != nullptr) {
      settings.*option.saves_to = text;
    }
  } catch (const Error& error) {
    fail("--{}: {}", option.name, error.what());
  }
}

}  // namespace tqlint
