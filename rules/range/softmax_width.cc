#include <algorithm>
#include <array>

#include "lint/context.h"
#include "lint/producer.h"
#include "measure/layer_meter.h"
#include "rules/support/extraction_advice.h"
#include "rules/support/operators.h"
#include "rules/support/suspects.h"

namespace tqlint::softmax_width_rule {
namespace {

std::vector<Finding> check(const Measured& stage) {
  std::vector<LayerMeasurement> flat = stage.measurements.layers;
  std::erase_if(flat,
                [](const LayerMeasurement& layer) { return layer.largest_exp_sum < softmax_sum_limit; });
  if (flat.empty()) {
    return {};
  }
  const Model& model = stage.deployed->model;
  const LayerMeasurement& worst = *std::ranges::max_element(flat, {}, &LayerMeasurement::largest_exp_sum);
  const std::string logits = "Output the logits instead, which rank the classes in the same order";
  const Place origin = model.op(worst.op).origin;
  const bool is_micro =
      traits_of(stage.config.device).runs_micro && !traits_of(stage.config.device).accelerator;
  return {{
      .severity = is_micro ? Severity::error : Severity::warning,
      .message = fmt::format(
          "the softmax of {}{} has many nearly equal entries",
          quoted_layer(origin.exists() ? stage.model : model, origin.exists() ? origin : worst.op),
          and_more(flat.size(), "layer")),
      .detail = fmt::format(": on one sample, its exponentials add up to {:.0f}. At {} or more, every "
                            "probability rounds to zero, and the int8 reference kernel of {} aborts with no "
                            "message",
                            worst.largest_exp_sum, softmax_sum_limit,
                            is_micro ? "TFLite Micro" : "TensorFlow 2.19"),
      .help =
          worded_for(stage.model, {.general = logits + ".",
                                   .keras = logits + ":\n  keras.layers.Dense(classes, activation=None)"}) +
          extraction_advice(stage.model, stage.prepared, std::array{origin}),
      .location = {.op = origin},
  }};
}

}  // namespace

Rule rule() {
  return {
      .id = "softmax-width",
      .summary = "A wide, flat int8 softmax gives zeros, or aborts the reference kernel",
      .page =
          {.detects = "An 8-bit SOFTMAX with a row, in any measured sample, whose sum of exp(x - max) is 512 "
                      "or more. A row of fewer than 512 entries cannot have one. It is an error for TFLite "
                      "Micro, and a warning for LiteRT, whose default kernels run it.",
           .hurts =
               "The output's step is 1/256, so even the largest probability of such a row rounds to zero. "
               "The reference kernel then shifts by more bits than it has, on which TFLite Micro and "
               "TensorFlow 2.19 abort.",
           .example = "A classifier of 1000 classes that is untrained, or is shown an image unlike any that "
                      "it knows.",
           .remedy = "Output the logits, and take the softmax in the application if it is needed."},
      .messages = {"exponent <= 31"},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::softmax_width_rule
