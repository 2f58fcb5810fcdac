#pragma once

#include <span>
#include <string>
#include <vector>

#include "job/settings.h"

namespace tqlint {

/// What a command line asks for.
struct Invocation {
  enum class Command { check, compare, help, version };

  Command command = Command::check;
  std::vector<std::string> operands;
  Settings settings;
};

/// Fills in `invocation`, or throws Error. Its format is set first, so that even an error can honour it.
void parse_arguments(std::span<const std::string> arguments, Invocation& invocation);

}  // namespace tqlint
