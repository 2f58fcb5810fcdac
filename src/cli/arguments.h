#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "options/given_options.h"

namespace tqlint {

struct Job;  // driver/job.h

/// Runs before each job. The Python package converts TensorFlow's models in it. It may throw Error.
using PrepareJob = std::function<void(Job& job, const GivenOptions& given)>;

/// What a command line says.
struct Arguments {
  std::vector<std::string> operands;  ///< The first may name a command.
  GivenOptions options;
  std::vector<std::string> unknown_options;
  bool wants_help = false;
  bool wants_version = false;
  PrepareJob prepare;  ///< From the program that runs the command. May be null.
};

/// The format alone, which is read first so that an error in the other arguments can honour it.
Format format_in(std::span<const std::string> words);

/// Throws Error.
Arguments parse_arguments(std::span<const std::string> words);

/// Throws an Error, with a suggestion, if there is an unknown option.
void refuse_unknown_options(const Arguments& arguments);

}  // namespace tqlint
