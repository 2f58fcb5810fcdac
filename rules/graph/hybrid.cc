#include <algorithm>

#include "base/text.h"
#include "lint/producer.h"
#include "lint/rule.h"
#include "model/extras.h"
#include "model/quantized.h"
#include "rules/support/micro_findings.h"
#include "rules/support/operators.h"

namespace tqlint::hybrid_rule {
namespace {

constexpr std::string_view micro_failure = "Hybrid models are not supported on TFLite Micro.";

bool holds_integer_weights(const Tensor& tensor) {
  return tensor.is_constant() && (tensor.is_quantized() || tensor_scales_of(tensor) != nullptr) &&
         tensor.type != TensorType::FLOAT16;
}

bool turns_integer_weights_to_float(const Subgraph& graph, const Operator& op) {
  const auto is_weights = [&](int input) {
    return input != absent && holds_integer_weights(graph.tensors[input]);
  };
  return !op.outputs.empty() && graph.tensors[op.outputs.front()].type == TensorType::FLOAT32 &&
         std::ranges::any_of(op.inputs, is_weights);
}

std::vector<Finding> check(const Imported& stage) {
  const Model& model = stage.model;
  const bool has_integer_activations = has_quantized_activations(model);
  // Among integer activations, a DEQUANTIZE of weights serves a layer that is float by choice.
  const std::vector<Place> layers = operators_where(model, [&](const Subgraph& graph, const Operator& op) {
    return turns_integer_weights_to_float(graph, op) &&
           !(op.code == OpCode::DEQUANTIZE && has_integer_activations);
  });
  if (layers.empty() ||
      (first_quantized_operator(model).exists() && !first_quantized_operator(stage.unpacked).exists())) {
    return {};
  }
  const bool is_fatal = stage.wants_quantizing || stops_micro(stage, layers, MicroGap::Kind::hybrid);
  return {{
      .severity = is_fatal ? Severity::error : Severity::warning,
      .message = "this is a dynamic-range model, not a full-integer one",
      .detail = fmt::format(": {}{} has integer weights but float activations{}",
                            operator_text(model, layers.front()), and_more(layers.size(), "operator"),
                            stage.wants_quantizing ? ", and its float weights are gone" : ""),
      .help = "LiteRT runs it on a CPU, but microcontrollers and integer accelerators do not. " +
              export_again_help(model) + "\nThen quantize that file on real samples:\n" +
              "  tqlint FLOAT.tflite --data SAMPLES -o INT8.tflite\n"
              "If you have only this file, --fix with --data quantizes its activations too.",
      .explains = {std::string(micro_failure)},
      .location = {.op = layers.front()},
      .covers = layers,
  }};
}

}  // namespace

Rule rule() {
  return {
      .id = "hybrid",
      .summary = "Only the weights are integers",
      .page = {.detects =
                   "Operators with integer weights and float activations, as in a dynamic-range or "
                   "weight-only model. It is a warning, or an error when `--data` asks for the file to "
                   "be quantized without `--fix`, or the target is TFLite Micro.",
               .hurts = "The file is a quarter of the size, and some exporters call it int8, but it still "
                        "needs floating point. TFLite Micro refuses it, and the Edge TPU and Ethos-U leave "
                        "those layers to the CPU.",
               .example = "`converter.optimizations = [tf.lite.Optimize.DEFAULT]` with no "
                          "`representative_dataset`.",
               .remedy = "Start again from the float32 model, and quantize it on real samples. Where that is "
                         "lost, `--fix` with `--data` quantizes this file, and measures against it."},
      .messages = {micro_failure, "Hybrid models are not supported",
                   "Input type: FLOAT32 with filter type: INT8|UINT8 not supported.",
                   "Filter type INT8 (9) for input type FLOAT32 not supported.", "filter->type != data_type",
                   "input->type != filter->type", "Quantized FullyConnected expects output data type uint8",
                   "For full integer quantization, a `representative_dataset` must be specified.",
                   "representative_dataset is required when specifying TFLITE_BUILTINS_INT8"},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::hybrid_rule
