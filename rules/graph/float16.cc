#include <algorithm>

#include "base/text.h"
#include "lint/producer.h"
#include "lint/rule.h"
#include "model/quantized.h"
#include "rewrite/fold_weights.h"
#include "rewrite/widen_floats.h"
#include "rules/support/operators.h"
#include "rules/support/source_checks.h"
#include "target/targets.h"

namespace tqlint::float16_rule {
namespace {

constexpr std::string_view dequantize_failure = "Node DEQUANTIZE (number 0) failed to prepare with status 1";

std::optional<Finding> half_layers(const Imported& stage) {
  const Model& model = stage.model;
  const auto [all, computing] = half_operators(model);
  if (all.empty() || (computing.empty() && !float_is_an_obstacle(stage))) {
    return std::nullopt;
  }
  const std::vector<Place>& found = computing.empty() ? all : computing;
  const Place first = found.front();
  const std::string type =
      name_of(half_type(model.subgraphs[first.subgraph], model.op(first)).value_or(TensorType::FLOAT16));
  const bool needs_flex =
      std::ranges::any_of(computing, [&](Place op) { return model.op(op).custom_code.starts_with("Flex"); });
  return Finding{
      .severity = needs_flex || float_is_an_obstacle(stage) ? Severity::error : Severity::warning,
      .message = fmt::format("{}{} {} in {}, as under a mixed-precision policy", operator_text(model, first),
                             and_more(found.size(), "operator"),
                             computing.empty() ? "holds its values" : "computes", type),
      .detail =
          fmt::format(". That cannot be quantized{}",
                      needs_flex ? ", and the converter has no builtin operators for it, so the file runs "
                                   "only with the Flex delegate"
                                 : ""),
      .help = worded_for(
          model, {.general = "Export the model again in float32.",
                  .keras = std::string(float32_policy_help),
                  .pytorch = "Export it in float32, outside torch.autocast:\n  model.float().eval()"}),
      .location = {.op = first},
      .covers = all,
      .fixable = !first_quantized_operator(stage.unpacked).exists(),
  };
}

/// A quantized file and a repaired one have them unpacked.
std::optional<Finding> half_weights(const Imported& stage) {
  const std::vector<Place> found = operators_where(stage.model, widens_weights);
  if (found.empty() || !traits_of(stage.config.device).runs_micro || stage.wants_quantizing) {
    return std::nullopt;
  }
  return Finding{
      .severity = Severity::warning,
      .message = fmt::format("the file stores {} as float16, which TFLite Micro cannot convert to float32, "
                             "so it will not run there as it is",
                             counted(found.size(), "tensor of weights", "tensors of weights")),
      .help =
          "Quantize it by passing --data, or write it with float32 weights:\n"
          "  tqlint fix MODEL.tflite --target micro -o OUT.tflite",
      .explains = {std::string(dequantize_failure)},
      .location = {.op = found.front()},
      .covers = found,
  };
}

std::vector<Finding> check(const Imported& stage) {
  return those_found({half_layers(stage), half_weights(stage)});
}

}  // namespace

Rule rule() {
  return {
      .id = "float16",
      .summary = "Layers compute in float16, or the target cannot read float16 weights",
      .page = {.detects =
                   "Operators that compute in float16 or bfloat16, in a file or a SavedModel. That is an "
                   "error, or a warning if they are builtins and `--allow float` is given. Casts to and from "
                   "those types are an error if no layer may stay in float. For TFLite Micro, "
                   "float16 weights are a warning unless the file is being quantized or repaired.",
               .hurts =
                   "TensorFlow's converter has no builtin operators for half precision, and says only that "
                   "a Conv2D is `neither a custom op nor a flex op`. The DEQUANTIZE of TFLite Micro does not "
                   "take "
                   "float16.",
               .example = "A Keras model that was trained under the `mixed_float16` policy.",
               .remedy = "Build the model again in float32 and copy the weights over. If you have only the "
                         "file, `--fix` recovers the float32 model from it, with the weights as they were "
                         "rounded. For float16 weights, "
                         "quantize the file or run `tqlint fix`."},
      .messages = {"op is neither a custom op nor a flex op ... tensor f16|bf16",
                   "TF Select ops: ... Details ... tensor f16|bf16",
                   "failed to legalize operation 'tfl.<name>' ... tensor f16|bf16", dequantize_failure},
      .checks = {Check{check}, source_check(check_source_precision)},
  };
}

}  // namespace tqlint::float16_rule
