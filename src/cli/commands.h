#pragma once

#include <span>
#include <string_view>

#include "cli/arguments.h"
#include "report/report.h"

namespace tqlint {

struct Command {
  struct Example {
    std::string_view arguments;
    std::string_view effect;
  };

  std::string_view name;  ///< Empty for the one that runs when no other is named.
  std::vector<Example> examples;

  /// Gets the operands after its name. A configuration file may change `format`, which is where an Error that
  /// it throws is then reported.
  Status (*run)(const Arguments& arguments, Format& format) = nullptr;
};

/// In the order that the help lists them.
std::span<const Command> all_commands();

}  // namespace tqlint
