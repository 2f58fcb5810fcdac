#pragma once

#include <vector>

#include "job/settings.h"
#include "lint/engine.h"
#include "lint/subject.h"

namespace tqlint {

/// What the user asked for, with the target's defaults for the rest.
Recipe recipe_of(const Settings& settings);

/// Works out `subject.fit` for a quantized graph, or the draft of one. LiteRT gets none.
void judge_fit(const Model& quantized, Subject& subject);

/// Judges a file that was quantized elsewhere, and runs the rules that need no layout.
void lint_for_target(const Model& quantized, Subject& subject, LintResults& results);

/// The builtins that the recipe's device, runtime or activations lack, and that no repair is to bring in.
std::vector<OpCode> unwanted_operators(const Recipe& recipe);

}  // namespace tqlint
