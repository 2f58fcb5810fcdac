#pragma once

#include <span>
#include <string>
#include <vector>

#include "job/given_options.h"

namespace tqlint {

/// What a command line says.
struct Arguments {
  std::vector<std::string> operands;  ///< The first may name a command.
  GivenOptions options;
  std::vector<std::string> unknown_options;
  bool wants_help = false;
  bool wants_version = false;
};

/// The format alone, which is read first so that an error in the other arguments can honour it.
Format format_in(std::span<const std::string> words);

/// Throws Error.
Arguments parse_arguments(std::span<const std::string> words);

/// Throws an Error, with a suggestion, if there is an unknown option.
void refuse_unknown_options(const Arguments& arguments);

}  // namespace tqlint
