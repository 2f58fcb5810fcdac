#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "model/variables.h"
#include "rules/support/operators.h"

namespace tqlint::unassigned_variable_rule {
namespace {

constexpr std::string_view read_failure = "variable != nullptr was not true.";

std::vector<Finding> check(const Imported& stage) {
  const std::set<Place> unused = unused_variable_operators(stage.model);
  std::vector<Place> reads = unassigned_reads(stage.model);
  std::erase_if(reads, [&](Place read) { return unused.contains(read); });
  if (reads.empty()) {
    return {};
  }
  std::set<std::string> names;
  for (const Place read : reads) {
    names.insert(variable_of(stage.model, read));
  }
  return {{
      .message =
          fmt::format("the variable {}{} has no value, because its contents are not in the file",
                      in_quotes(variable_of(stage.model, reads.front())), and_more(names.size(), "variable")),
      .detail = ". LiteRT's own kernels stop there, and XNNPACK and TFLite Micro give wrong results",
      .help =
          "Export the model again; the values cannot be recovered from this file. This happens to a Keras 3 "
          "model that is saved with tf.saved_model.save. Use model.export(path), or convert it directly:\n"
          "  tf.lite.TFLiteConverter.from_keras_model(model).convert()",
      .explains = {fmt::format("{} Node number {} (READ_VARIABLE) failed to invoke.", read_failure,
                               reads.front().index)},
      .location = {.op = reads.front()},
      .covers = reads,
  }};
}

}  // namespace

Rule rule() {
  return {
      .id = "unassigned-variable",
      .summary = "A variable is read, but has no value",
      .page = {.detects = "A resource variable that an output depends on, and that no initializer, other "
                          "signature or earlier operator assigns.",
               .hurts =
                   "Conversion succeeds, but the weights are not in the file. LiteRT's own kernels stop, "
                   "and its default delegate and TFLite Micro run on whatever the memory holds.",
               .example = "A Keras 3 model that is saved with `tf.saved_model.save` and then converted.",
               .remedy = "Save it with `model.export()`, or convert it with `from_keras_model`."},
      .messages = {read_failure, "Node number 6 (READ_VARIABLE) failed to invoke."},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::unassigned_variable_rule
