#include "cli/help.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "cli/commands.h"
#include "options/given_options.h"

namespace tqlint {
namespace {

constexpr std::string_view introduction =
    "tqlint says why a .tflite model will not survive int8 quantization, and quantizes it if it will.\n\n";

constexpr std::string_view about_names =
    "NAME is an input's or output's name, in its signature or as a tensor; SIGNATURE:NAME where there are "
    "several.\n";
constexpr std::string_view about_statuses =
    "Exit status: 0 passed, 1 findings failed the run, 2 tqlint could not do its job.\n";

/// What an option means to one command, where the help of its row would mislead.
struct OwnHelp {
  std::string_view command;
  std::string_view option;
  std::string_view help;
};

constexpr auto own_helps = std::to_array<OwnHelp>({
    {"fix", "data", "Samples to check the repairs on; some repairs need them"},
    {"fix", "output", "Write the repaired float model here (required)"},
    {"compare", "data", "Samples to run both models on, for all inputs or the named one"},
    {"compare", "eval", "Samples to measure on in place of --data"},
    {"explain", "format", "text (default), json or markdown"},
    {"rules", "format", "text (default), json or markdown"},
});

constexpr auto common_options =
    std::to_array<std::string_view>({"data", "eval", "output", "fix", "target", "allow", "input-type",
                                     "output-type", "mean", "std", "report", "verbose"});

/// Whether the option can have an effect on that command.
bool is_for(const Command& command, const Option& option) {
  const auto needs_one_of = [&](std::initializer_list<Need> needs) {
    return std::ranges::count(needs, option.need) > 0;
  };
  using enum Need;
  if (command.name == "fix") {
    return option.applies_to(Task::fix) && option.group != "On the device" &&
           !needs_one_of({assigned_types, allowed_scheme, measurement, measured_layers, repair});
  }
  if (command.name == "compare") {
    return option.applies_to(Task::compare) &&
           !needs_one_of({assigned_types, allowed_scheme, float_input, float_output, repair, open_dimension,
                          joined_output});
  }
  return command.name.empty() || option.name == "format";
}

std::string option_line(const Terminal& terminal, std::string_view usage, std::string_view help) {
  constexpr size_t help_column = 30;
  const std::string indent(help_column, ' ');
  const std::string lead = fmt::format("  {:{}} ", usage, help_column - 3);
  return fmt::format("{}{}\n", lead.size() > help_column ? fmt::format("  {}\n{}", usage, indent) : lead,
                     wrap(terminal, help, help_column, indent));
}

std::string option_line(const Terminal& terminal, const Command& command, const Option& option) {
  const auto* own = std::ranges::find_if(own_helps, [&](const OwnHelp& row) {
    return row.command == command.name && row.option == option.name;
  });
  const std::string letter = option.letter != '\0' ? fmt::format("-{}, ", option.letter) : "";
  return option_line(terminal, fmt::format("{}--{} {}", letter, option.name, option.value),
                     own == own_helps.end() ? option.help : own->help);
}

std::string conclusion_of(const Command& command) {
  if (command.name == "explain") {
    return "\nExit status: 0 explained, 1 no rule knows the message, 2 tqlint could not do its job.\n";
  }
  const std::string_view about_sections =
      command.name.empty()
          ? "tqlint.toml can hold any option; with sections for models, `tqlint` alone checks them all.\n"
          : "";
  return command.name == "rules" ? "" : fmt::format("\n{}{}{}", about_names, about_sections, about_statuses);
}

}  // namespace

std::string help_text(const Command& command, const Terminal& terminal) {
  const bool is_main = command.name.empty();
  std::string text(is_main ? introduction : "");
  for (const Command& shown : is_main ? all_commands() : std::span(&command, 1)) {
    for (const Command::Example& example : shown.examples) {
      text += fmt::format("  tqlint {:48} {}\n", example.arguments, example.effect);
    }
  }
  std::string_view group;
  const auto add = [&](std::string_view heading, const Option& option) {
    if (is_for(command, option)) {
      text += heading == group ? "" : fmt::format("\n{}\n", paint(terminal, Ink::bold, heading));
      text += option_line(terminal, command, option);
      group = heading;
    }
  };
  for (const std::string_view name : common_options) {
    add("Common options", *find_option(name));
  }
  for (const Option& option : all_options()) {
    if (std::ranges::count(common_options, option.name) == 0) {
      add(option.group, option);
    }
  }
  text += option_line(terminal, "-h, --help", "Print this help, or after a command's name that command's");
  text += option_line(terminal, "--version", "Print the version");
  return text + conclusion_of(command);
}

}  // namespace tqlint
