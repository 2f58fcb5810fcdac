#include <algorithm>

#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "model/variables.h"
#include "rules/support/micro_findings.h"
#include "rules/support/operators.h"

namespace tqlint::unused_variable_rule {
namespace {

std::vector<Finding> check(const Imported& stage) {
  const Model& model = stage.model;
  const std::set<Place> unused = unused_variable_operators(model);
  const std::vector<Place> operators(unused.begin(), unused.end());
  const auto handle =
      std::ranges::find(operators, OpCode::VAR_HANDLE, [&](Place op) { return model.op(op).code; });
  if (handle == operators.end()) {
    return {};
  }
  Finding finding{
      .severity = Severity::note,
      .message = fmt::format("the variable {} is unused: no output depends on it, but it adds {}",
                             in_quotes(variable_of(model, *handle)), counted(operators.size(), "operator")),
      .help =
          "Build the model again with dropout=0 and recurrent_dropout=0, copy the weights over and export "
          "that. Keras 3 leaves the dropout seed of a recurrent layer in the file.",
      .location = {.op = *handle},
      .covers = operators,
  };
  if (std::ranges::any_of(unassigned_reads(model), [&](Place read) { return unused.contains(read); })) {
    finding.severity = Severity::error;
    finding.detail += ". LiteRT stops there, as it is read before anything is assigned to it";
  } else if (stops_micro(stage, operators, MicroGap::Kind::variant) ||
             stops_micro(stage, operators, MicroGap::Kind::no_kernel)) {
    finding.severity = Severity::error;
    finding.message += ", not all of which TFLite Micro can run";
  }
  return {finding};
}

}  // namespace

Rule rule() {
  return {
      .id = "unused-variable",
      .summary = "No output depends on a variable",
      .page = {.detects = "A resource variable that no output of any signature depends on. It is a note, or "
                          "an error if the target cannot run its operators.",
               .hurts = "TFLite Micro needs resource variables for it, and cannot add the int64 of a seed.",
               .example = "A Keras 3 LSTM with dropout. The dropout is not exported, but its seed is still "
                          "counted up.",
               .remedy = "`--fix` drops the variable and its operators."},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::unused_variable_rule
