#include "cli/help.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "options/option_table.h"

namespace tqlint {
namespace {

constexpr std::string_view introduction =
    "tqlint says why a .tflite model will not survive int8 quantization, and quantizes it if it will.\n\n";

constexpr std::string_view conclusion = R"(
NAME is an input's or output's name, in its signature or as a tensor; SIGNATURE:NAME where there are several.
tqlint.toml can hold any option; with sections for models, `tqlint` alone checks them all.
Exit status: 0 passed, 1 findings failed the run, 2 tqlint could not do its job.
)";

std::string option_line(const Terminal& terminal, std::string_view usage, std::string_view help) {
  constexpr size_t help_column = 30;
  const std::string indent(help_column, ' ');
  const std::string lead = fmt::format("  {:{}} ", usage, help_column - 3);
  return fmt::format("{}{}\n", lead.size() > help_column ? fmt::format("  {}\n{}", usage, indent) : lead,
                     wrap(terminal, help, help_column, indent));
}

}  // namespace

std::string help_text(const Terminal& terminal) {
  std::string text(introduction);
  for (const Command& command : all_commands()) {
    for (const Command::Example& example : command.examples) {
      text += fmt::format("  tqlint {:48} {}\n", example.arguments, example.effect);
    }
  }
  std::string_view group;
  for (const Option& option : all_options()) {
    if (option.group != group) {
      group = option.group;
      text += fmt::format("\n{}\n", paint(terminal, Ink::bold, group));
    }
    const std::string letter = option.letter != '\0' ? fmt::format("-{}, ", option.letter) : "";
    text += option_line(terminal, fmt::format("{}--{} {}", letter, option.name, option.value), option.help);
  }
  text += option_line(terminal, "-h, --help", "Print this help");
  text += option_line(terminal, "--version", "Print the version");
  return text + std::string(conclusion);
}

}  // namespace tqlint
