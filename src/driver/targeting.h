#pragma once

#include <vector>

#include "lint/engine.h"
#include "lint/subject.h"
#include "options/settings.h"

namespace tqlint {

/// What the user asked for, with the target's defaults for the rest.
Config recipe_of(const Settings& settings);

/// Works out `subject.fit` for a quantized graph, or the draft of one. LiteRT gets none.
void judge_fit(const Model& quantized, Subject& subject);

/// Rewrites what the kernels of the target's boards get wrong in a quantized form of `subject.prepared`, or
/// in its draft. Returns the remarks that say so.
std::vector<std::string> suit_kernels(const Settings& settings, const Subject& subject, Quantized& quantized);

/// Judges a file that was quantized elsewhere, and runs the rules that need no layout.
void lint_for_target(const Model& quantized, Subject& subject, LintResults& results);

/// The builtins that the recipe's device, runtime or activations lack, and that no repair is to bring in.
std::vector<OpCode> unwanted_operators(const Config& recipe);

}  // namespace tqlint
