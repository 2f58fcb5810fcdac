#include <algorithm>

#include "lint/context.h"
#include "ops/table.h"
#include "rules/support/suspects.h"

namespace tqlint::comparison_range_rule {
namespace {

/// What the kernel does wrong with this side, if anything.
std::optional<std::string> fault_of(const Measured& stage, const Steps& steps, Place side) {
  const float step = steps.step(side);
  if (step >= 1) {
    return fmt::format("has a scale of {:.3g}, and the kernel is right only for scales under 1", step);
  }
  if (step == 0 || stage.prepared.tensor(side).is_constant()) {
    return std::nullopt;
  }
  const Range range = steps.values(side).range();
  // The kernel compares in 256ths, which are then coarser than the tensor's own steps.
  if (range.low < range.high && range.high - range.low < 1) {
    return fmt::format("spans only {}, and the kernel rounds both operands to multiples of 1/256",
                       range_text(range));
  }
  return std::nullopt;
}

std::vector<Finding> check(const Measured& stage, const Steps& steps) {
  const Model& model = stage.prepared;
  std::vector<Finding> findings;
  for (const Place place : operator_places(model)) {
    const Operator& op = model.op(place);
    const auto is_rounded = [&](int input) { return steps.step({place.subgraph, input}) > 0; };
    const auto can_be_blamed = [&](int input) { return steps.can_be_blamed({place.subgraph, input}); };
    if (!is_a(op, Category::comparison) || !std::ranges::all_of(op.inputs, is_rounded) ||
        std::ranges::none_of(op.inputs, can_be_blamed)) {
      continue;
    }
    for (const int input : op.inputs) {
      const std::optional<std::string> fault = fault_of(stage, steps, {place.subgraph, input});
      if (fault && findings.empty()) {
        Finding& finding = findings.emplace_back(suspect(stage, place, {}));
        finding.message = fmt::format("the int8 {} of {} gives wrong answers: its operand {} {}", name_of(op),
                                      quoted_layer(model, place),
                                      in_quotes(model.tensor({place.subgraph, input}).name), *fault);
        finding.help =
            "Multiply both sides by one constant, so that their ranges are between 1 and 250 wide.";
      }
      if (fault) {
        findings.front().suspects.operators.push_back(place);
        findings.front().covers.push_back(op.origin);
      }
    }
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "comparison-range",
      .summary = "An int8 comparison has operands too large or too small for its kernel",
      .page =
          {.detects = "In a damaged model, a quantized EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER or "
                      "GREATER_EQUAL with an operand whose scale is 1 or more, or whose range is under 1 "
                      "wide. It is reported only if quantizing the comparison alone damages an output. The "
                      "kernel compares in 256ths, so such a narrow range loses some of its 256 values.",
           .hurts =
               "LiteRT's kernel rescales both operands to multiples of 1/256, so smaller differences vanish. "
               "It aborts on a scale of exactly 1, and with a larger scale it sees only the operand's sign.",
           .example = "`distance > 500.0`, where distances run up to 1000.",
           .remedy =
               "Scale both sides into a range between 1 and 250 wide, or keep the comparison in float."},
      .superseded_by = {error_at_its_operators},
      .checks = {damage_check(check)},
  };
}

}  // namespace tqlint::comparison_range_rule
