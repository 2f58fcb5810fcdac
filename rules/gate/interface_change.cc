#include <cmath>

#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "rules/gate/regression.h"

namespace tqlint::interface_change_rule {
namespace {

using Aspect = Change::Aspect;

/// A scale's change is a share of itself, and a zero point's a share of the 255 steps of a byte.
bool moves_too_far(const Change& change, std::optional<double> most_percent) {
  const double before = std::get<double>(change.before);
  const double whole = change.aspect == Aspect::scale ? before : 255;
  return most_percent && std::abs(std::get<double>(change.after) - before) > whole * *most_percent / 100;
}

/// What a caller would notice of a change, if anything.
std::optional<std::string> breakage(const Change& change, const Tolerances& tolerances) {
  switch (change.aspect) {
    case Aspect::presence:
      return std::holds_alternative<std::monostate>(change.before) ? "is new" : "is gone";
    case Aspect::position:
      return "moved in the order " + from_to(change);
    case Aspect::shape:
      return "changed shape " + from_to(change);
    case Aspect::dtype:
      return "changed type " + from_to(change);
    case Aspect::scale:
    case Aspect::zero_point:
      if (moves_too_far(change, tolerances.scale_percent)) {
        return fmt::format("changed {} {}", change.aspect == Aspect::scale ? "scale" : "zero point",
                           from_to(change));
      }
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

std::vector<Finding> check(const Finished& stage) {
  std::vector<std::string> broken;
  for (const Change& change : stage.changes) {
    const bool is_port = change.part == Change::Part::input || change.part == Change::Part::output;
    if (const auto how = is_port ? breakage(change, stage.tolerances) : std::nullopt) {
      broken.push_back(fmt::format("{} {} {}", name_of(change.part), in_quotes(change.name), *how));
    }
  }
  if (broken.empty()) {
    return {};
  }
  return {
      {.message = "the interface differs from the baseline's, so the code that calls the model will break: " +
                  listed(broken),
       .help = fmt::format("Restore the interface, or change the code that calls the model. {}",
                           renew_the_baseline)}};
}

}  // namespace

Rule rule() {
  return {
      .id = "interface-change",
      .summary = "An input or output differs from the baseline's",
      .page =
          {.detects =
               "With `--baseline`: an input or output that is new or gone, or has another position, type or "
               "shape. With `--tolerance scale=PERCENT`, also a scale that moved by more than that share of "
               "itself, or a zero point by more than that share of 255 steps. A new name alone is listed "
               "among the changes, and does not fail.",
           .hurts = "Applications index inputs and outputs by position, and firmware holds their scales as "
                    "constants. The new model still loads, and its answers are misread.",
           .example = "A detector that is exported again, with boxes and scores in the other order.",
           .remedy = "Restore the interface, or change the callers and make a new baseline."},
      .checks = {Check{check, lacks_baseline}},
      .needs_baseline = true,
  };
}

}  // namespace tqlint::interface_change_rule
