#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lint/engine.h"
#include "lint/resolve.h"
#include "options/settings.h"

namespace tqlint {

/// A limit that the user has set, and the rule that holds the model to it.
struct SetLimit {
  std::string_view option;
  std::string rule;
};

std::vector<SetLimit> limits_in(const Settings& settings);

/// What the options ask about the model and the job did not tell: a limit, the accuracy on the data, a
/// selected rule, or a comparison with the baseline.
std::vector<Unanswered> unanswered_questions(Task task, const Settings& settings, const Subject& subject,
                                             const LintResults& results);

/// Why the job did not come as far as a quantized model and its figures.
std::string why_it_stopped(Task task, const Settings& settings, const Subject& subject);

}  // namespace tqlint
