#include <algorithm>

#include "lint/producer.h"
#include "lint/rule.h"
#include "model/links.h"
#include "ops/table.h"
#include "rules/support/operators.h"
#include "rules/support/source_checks.h"

namespace tqlint::training_ops_rule {
namespace {

/// The comparison that turns random numbers into a mask, and its cast. Empty if they serve something else.
std::vector<Place> dropout_mask(const Model& model, Place random) {
  const Subgraph& graph = model.subgraphs[random.subgraph];
  const Links links = links_of(graph);
  const auto reader_of = [&](int op, const auto& test) {
    for (const int output : graph.operators[op].outputs) {
      for (const int reader : links.consumers[output]) {
        if (test(graph.operators[reader])) {
          return reader;
        }
      }
    }
    return absent;
  };
  const int comparison =
      reader_of(random.index, [](const Operator& op) { return is_a(op, Category::comparison); });
  if (comparison == absent) {
    return {};
  }
  std::vector<Place> mask{{random.subgraph, comparison}};
  const auto is_cast = [](const Operator& op) { return op.code == OpCode::CAST; };
  if (const int cast = reader_of(comparison, is_cast); cast != absent) {
    mask.push_back({random.subgraph, cast});
  }
  return mask;
}

std::string remedy(const Model& model) {
  return worded_for(
      model, {.general = "Export the model in inference mode.",
              .keras = "Take any training=True out of the model's code, and export it in inference mode:\n"
                       "  model(x, training=False)",
              .pytorch = "Switch to inference mode before exporting, and pass training=self.training to any "
                         "functional dropout:\n  model.eval()"});
}

std::vector<Finding> check(const Imported& stage) {
  const Model& model = stage.model;
  const std::vector<Place> found = operators_where(
      model, [](const Subgraph&, const Operator& op) { return is_random(op) || is_batch_norm(op); });
  if (found.empty()) {
    return {};
  }
  Finding finding{.severity = float_is_an_obstacle(stage) ? Severity::error : Severity::warning,
                  .help = remedy(model),
                  .location = {.op = found.front()},
                  .covers = found};
  for (const Place place : found) {
    const std::vector<Place> mask = dropout_mask(model, place);
    finding.covers.insert(finding.covers.end(), mask.begin(), mask.end());
  }
  std::string_view effect = "draws random numbers, so the same input gives a different answer on every run";
  if (is_batch_norm(model.op(found.front()))) {
    effect =
        "is batch normalization in training mode, which uses the statistics of each batch in place of "
        "the learned ones";
  } else if (!dropout_mask(model, found.front()).empty()) {
    effect =
        "makes a random mask, as dropout does in training mode, so the same input gives a different "
        "answer on every run";
  } else {
    finding.help +=
        "\n"
        "If the randomness is intended, draw the numbers in the application and make them an input.";
  }
  finding.message =
      fmt::format("{}{} {}", operator_text(model, found.front()), and_more(found.size(), "operator"), effect);
  finding.detail = ". It has no integer form";
  return {finding};
}

}  // namespace

Rule rule() {
  return {
      .id = "training-ops",
      .summary = "Training behaviour was exported",
      .page = {.detects = "Random operators, builtin or Flex, and batch normalization that was not folded "
                          "away. It is an error, or a warning if `--allow float` is given or the file is "
                          "already quantized.",
               .hurts = "Dropout, augmentation and batch statistics change the model's answers, and none of "
                        "these operators has an integer form.",
               .example = "`keras.layers.Dropout(0.5)(x, training=True)`.",
               .remedy = "Export in inference mode: `training=False` in Keras, `model.eval()` in PyTorch. If "
                         "noise is intended, pass it in as an input."},
      .messages =
          {"FlexRandomUniform", "FlexFusedBatchNormV3",
           "Node number 3 (FlexRandom<name>) failed to prepare|invoke",
           "'tf.Random<name>' op is neither a custom op nor a flex op",
           "'tf.StatelessRandom<name>' op is neither a custom op nor a flex op",
           "'tf.FusedBatchNormV3' op is neither a custom op nor a flex op",
           "Quantization not yet supported for op: 'RANDOM_UNIFORM|RANDOM_STANDARD_NORMAL'.",
           "TensorFlow Lite currently doesn't support control flow ops: Merge, Switch.",
           "custom implementations: <names> RandomUniform",
           "Batch normalization resolution requires that mean, multiplier and offset arrays be constant.",
           "is converted in training mode.",
           "was passed float from <name> incompatible with expected float_ref."},
      .checks = {Check{check}, source_check(check_source_training)},
  };
}

}  // namespace tqlint::training_ops_rule
