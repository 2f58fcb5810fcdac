#include "lint/rule.h"

namespace tqlint::unused_suppression_rule {

// It is about the policy, which no rule sees, so lint/suppressions.h makes its findings.
Rule rule() {
  return {
      .id = "unused-suppression",
      .summary = "A suppression matches no finding",
      .page =
          {.detects =
               "A `[[suppress]]` entry of `tqlint.toml` whose rule ran on this model and found nothing at "
               "that layer. A rule that needs data is not judged by a run without any.",
           .hurts =
               "Either the layer's name is wrong, or the cause is gone and the entry would hide its return.",
           .example = "`layer = \"conv1d_2\"`, after the layer was renamed.",
           .remedy =
               "Correct the name, remove the entry, or move it to the section of the model that needs it."},
      .checks = {Check<Finished>{}},
  };
}

}  // namespace tqlint::unused_suppression_rule
