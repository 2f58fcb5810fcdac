#include "cli/help.h"

#include <fmt/core.h>

#include "job/option_table.h"

namespace tqlint {
namespace {

constexpr std::string_view introduction =
    R"(tqlint says why a .tflite model will not survive int8 quantization, and quantizes it if it will.

  tqlint model.tflite                                     lint the graph
  tqlint model.tflite --data calib.npz                    also quantize in memory, and report each layer
  tqlint model.tflite --data calib.npz -o int8.tflite     also write the quantized model
  tqlint compare model.tflite int8.tflite --data x.npz    report on a model that was quantized elsewhere
)";

constexpr std::string_view conclusion = R"(
NAME is an input's or output's name, in its signature or as a tensor; SIGNATURE:NAME where there are several.
Exit status: 0 passed, 1 findings failed the run, 2 tqlint could not do its job.
)";

std::string option_line(const Terminal& terminal, std::string_view usage, std::string_view help) {
  constexpr size_t help_column = 30;
  return fmt::format("  {:{}} {}\n", usage, help_column - 3,
                     wrap(terminal, help, help_column, std::string(help_column, ' ')));
}

}  // namespace

std::string help_text(const Terminal& terminal) {
  std::string text(introduction);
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
