#include "base/text.h"
#include "lint/rule.h"
#include "ops/table.h"
#include "rules/support/operators.h"

namespace tqlint::tool_limit_rule {
namespace {

std::vector<Finding> check(const Imported& stage) {
  // The rules custom-op and flex-op speak for custom operators.
  const std::vector<Place> found = operators_where(stage.model, [](const Subgraph&, const Operator& op) {
    return definition_of(op).prepare == nullptr && op.code != OpCode::CUSTOM;
  });
  if (found.empty()) {
    return {};
  }
  return {{
      .severity = Severity::note,
      .message =
          fmt::format("tqlint has no kernel for {}, so it can lint this graph but cannot run it on data",
                      listed(kinds_of(stage.model, found), "or")),
      .help = "This is a limit of tqlint, not a fault of the model. To quantize the rest, export the model "
              "without that part. docs/operators.md lists what tqlint runs.",
      .location = {.op = found.front()},
      .covers = found,
  }};
}

}  // namespace

Rule rule() {
  return {
      .id = "tool-limit",
      .summary = "tqlint cannot run one of the model's operators",
      .page = {.detects = "Builtin operators for which tqlint has no kernel. It is always a note.",
               .hurts =
                   "The graph rules still run, but calibration cannot. With `--data` the exit status is 2, "
                   "unless an error gives 1.",
               .example = "A hash table that looks up words inside the model.",
               .remedy = "Export the model without that part."},
      .superseded_by = {{"training-ops"}},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::tool_limit_rule
