#include <fmt/format.h>

#include "lint/rule.h"
#include "rules/gate/regression.h"

namespace tqlint::size_regression_rule {
namespace {

std::vector<Finding> check(const Finished& stage) {
  const double tolerance = stage.tolerances.size_percent;
  for (const Change& change : stage.changes) {
    if (change.aspect != Change::Aspect::bytes) {
      continue;
    }
    const double growth = (std::get<double>(change.after) / std::get<double>(change.before) - 1) * 100;
    if (growth > tolerance) {
      return {{.message = fmt::format("the model grew by {:.1f}%, {} (the tolerance is {}%)", growth,
                                      from_to(change), tolerance),
               .help = fmt::format("Look for layers that are new, wider or no longer int8. --tolerance "
                                   "size=PERCENT allows more. {}",
                                   renew_the_baseline)}};
    }
  }
  return {};
}

}  // namespace

Rule rule() {
  return {
      .id = "size-regression",
      .summary = "The file is larger than the baseline's",
      .page =
          {.detects =
               "With `--baseline`: growth beyond `--tolerance`. The quantized files are compared if both "
               "runs have one, and otherwise the files that were linted.",
           .hurts = "Flash and download budgets are fixed long before the model is.",
           .example = "A dense layer that falls back to float takes four times the bytes.",
           .remedy =
               "Find the layer among the report's changes. If the growth is accepted, make a new baseline."},
      .checks = {Check{check, lacks_baseline}},
      .needs_baseline = true,
  };
}

}  // namespace tqlint::size_regression_rule
