#pragma once

#include <string>

#include "lint/stages.h"
#include "optimize/blame/sensitivity.h"

namespace tqlint {

// How findings word the results of trials.

/// Flags as indented lines that a shell reads as one, each after a line break.
std::string flags_as_code(const std::vector<std::string>& flags);

/// "12.3 dB", or for an integer output "81.0% agreement".
std::string figure_of(const Quality& quality);

/// "output 'scores'", by its tensor in the prepared model.
std::string output_text(const Prepared& stage, Place output);

/// "takes output 'y' from 3.1 dB to 28.0 dB, on 200 samples", then a colon and the flags as lines of code, or
/// a full stop where there are none to show.
std::string remedy_text(const Measured& stage, const Remedy& remedy);

}  // namespace tqlint
