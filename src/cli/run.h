#pragma once

#include <span>
#include <string>

#include "cli/arguments.h"

namespace tqlint {

/// The whole command: takes the arguments after the program's name, and returns the exit status.
int run_command(std::span<const std::string> arguments, const PrepareJob& prepare = nullptr);

}  // namespace tqlint
