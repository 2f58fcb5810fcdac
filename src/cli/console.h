#pragma once

#include <cstdio>
#include <string_view>

#include "base/parallel.h"
#include "report/terminal.h"

namespace tqlint {

/// Colour only on a terminal, and only if NO_COLOR is not set.
Terminal terminal_of(std::FILE* stream);

/// A bar on standard error that erases itself; nothing if that is no terminal.
Progress progress_bar();

/// Erases a bar that a stopped stage left behind.
void clear_progress();

/// Throws Error if that fails, as on a full disk.
void print(std::string_view text, std::FILE* stream = stdout);

/// Writes one line to standard error.
void print_error(std::string_view message);

}  // namespace tqlint
