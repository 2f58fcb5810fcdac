#pragma once

#include <vector>

#include "lint/finding.h"
#include "lint/stages.h"

namespace tqlint {

/// The findings of dynamic-shape, as grave as they are on the target. Those that cover operators are about
/// sizes that are computed. For TFLite Micro, which goes by the stored shapes, one is added if those are
/// wrong.
std::vector<Finding> weighed_for_target(const Imported& stage, std::vector<Finding> findings);

/// For `superseded_by`: the rules whose errors already tell the user to fix the inputs' sizes.
inline std::vector<SameCause> errors_about_sizes() {
  return anywhere({"rnn-loop", "invalid-shape"});
}

}  // namespace tqlint
