#include <fmt/format.h>

#include "base/text.h"
#include "lint/rule.h"
#include "rules/gate/regression.h"

namespace tqlint::target_regression_rule {
namespace {

std::string_view lacks_same_target(const Finished& stage) {
  if (!stage.baseline) {
    return lacks_baseline(stage);
  }
  const std::optional<TargetFigures>& old = stage.baseline->target;
  const std::optional<TargetFigures>& now = stage.figures.target;
  if (!old || !now || old->name != now->name) {
    return "it takes the same --target in this run and in the baseline's";
  }
  return old->arena_bytes && !now->arena_bytes ? "the arena of this model cannot be computed" : "";
}

std::vector<Finding> check(const Finished& stage) {
  const double most_growth = 1 + (stage.tolerances.arena_percent / 100);
  std::vector<Finding> findings;
  std::vector<std::string> operators;
  for (const Change& change : stage.changes) {
    if (change.aspect == Change::Aspect::micro_operator) {
      operators.push_back(printable(value_text(change.aspect, change.after)));
    } else if (change.aspect == Change::Aspect::arena_bytes &&
               std::get<double>(change.after) > most_growth * std::get<double>(change.before)) {
      findings.push_back(
          {.message = fmt::format("the arena that TFLite Micro needs grew {}", from_to(change)),
           .help =
               fmt::format("Enlarge the firmware's arena. --tolerance arena=PERCENT allows for room that it "
                           "already has. {}",
                           renew_the_baseline)});
    }
  }
  if (!operators.empty()) {
    findings.push_back(
        {.message = fmt::format("the model now needs {}, which the baseline's resolver does not hold",
                                listed(operators)),
         .help = fmt::format("Copy the resolver's lines from the --verbose report into the firmware. {}",
                             renew_the_baseline)});
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "target-regression",
      .summary = "Firmware built for the baseline's model cannot run this one",
      .page = {.detects = "With `--baseline`, when both runs name the same target: an operator that TFLite "
                          "Micro's resolver did not need before, or a larger arena.",
               .hurts = "The resolver and the arena are fixed when the firmware is compiled, so "
                        "`AllocateTensors` fails on the board.",
               .example = "A new pooling layer brings in MEAN.",
               .remedy = "Change the firmware to match, and make a new baseline."},
      .checks = {Check{check, lacks_same_target}},
      .needs_baseline = true,
  };
}

}  // namespace tqlint::target_regression_rule
