#include <set>

#include "base/text.h"
#include "lint/rule.h"
#include "ops/table.h"

namespace tqlint {
namespace {

std::vector<Finding> check(const Subject& subject) {
  std::set<std::string> names;
  Place first;
  for (const Place place : operator_places(subject.model)) {
    const Operator& op = subject.model.op(place);
    if (definition_of(op).prepare == nullptr) {
      names.insert(printable(name_of(op)));
      first = first.exists() ? first : place;
    }
  }
  if (names.empty()) {
    return {};
  }
  return {{
      .severity = Severity::note,
      .message =
          fmt::format("tqlint has no kernel for {}, so it can lint this graph but cannot run it on data",
                      listed(std::vector(names.begin(), names.end()), "or")),
      .help = "This is a limit of tqlint, not a fault of the model. docs/operators.md lists what it runs.",
      .location = {.op = first},
  }};
}

}  // namespace

Rule tool_limit_rule() {
  return {
      .id = "tool-limit",
      .summary = "tqlint cannot run one of the model's operators",
      .page = {.detects = "Operators for which tqlint has no kernel. It is always a note.",
               .hurts =
                   "The graph rules still run, but calibration cannot. With `--data` the exit status is 2, "
                   "unless an error gives 1.",
               .example = "A hash table, a string operator, or a custom operator of your own.",
               .remedy = "Export the model without that part."},
      .check = check,
  };
}

}  // namespace tqlint
