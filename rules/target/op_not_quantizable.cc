
#include "base/text.h"
#include "lint/producer.h"
#include "lint/rule.h"
#include "model/quantized.h"
#include "ops/table.h"
#include "rules/support/operators.h"
#include "rules/target/islands.h"

namespace tqlint::op_not_quantizable_rule {
namespace {

/// How to spell an operator with ones that do quantize.
std::string rewrite_of(const Model& model, const Operator& op) {
  const auto or_flag = [&](const std::string& advice, std::string_view name) {
    return worded_for(model, {.general = advice + ". ",
                              .onnx2tf = fmt::format("{}, or pass -rtpo {} to onnx2tf. ", advice, name)});
  };
  if (is_a(op, Category::suppression)) {
    return worded_for(model, {.general = "Export the detector without its suppression step. ",
                              .onnx2tf = "End the model before the suppression step, with onnx2tf's -onimc. ",
                              .ultralytics = "Export the detector with format=litert and no nms argument. "});
  }
  switch (op.code) {
    case OpCode::SQUARE:
      return "Write SQUARE as x * x. ";
    case OpCode::NEG:
      return or_flag("Write NEG as x * -1", "Neg");
    case OpCode::ADD_N:
      return "Write ADD_N as a chain of additions. ";
    case OpCode::POW:
      return or_flag("Write a small whole power as a product, such as x * x * x", "Power");
    case OpCode::DIV:
      return "Write a division by a constant as a product with its reciprocal. With --data, --fix also "
             "rewrites a masked mean. ";
    case OpCode::SQRT:
      return "To divide by a root, multiply by " +
             worded_for(model,
                        {.general = "RSQRT", .keras = "tf.math.rsqrt(x)", .pytorch = "torch.rsqrt(x)"}) +
             ". ";
    case OpCode::CAST:
      return "If this casts a mask of 0 and 1, --fix with --data replaces it. If it casts an input or "
             "output, change that one's type in the source, or pass --input-type float32 or --output-type "
             "float32. ";
    default:
      return "";
  }
}

Finding finding_for(const Prepared& stage, const Islands& alike) {
  const Operator& op = stage.prepared.op(alike.front().operators.front());
  const QuantizationTraits& traits = definition_of(op).quantization;
  // The remark on an operator that does have an int8 form is about its arithmetic, and no reason.
  const bool has_reason = traits.form == IntegerForm::none && !traits.remark.empty();
  const std::string reason = has_reason ? fmt::format("{} ", traits.remark) : "";
  Finding finding = island_finding(stage, alike, reason + rewrite_of(stage.model, op));
  if (finding.severity == Severity::error) {
    finding.explains = {fmt::format("Quantization not yet supported for op: '{}'.", name_of(op.code))};
  }
  return finding;
}

/// What another quantizer left in float, in the file that is linted or compared.
std::vector<Finding> left_in_float(const Prepared& stage) {
  const bool is_compared = stage.deployed->kind == DeployedModel::Kind::compared;
  const Model& model = stage.deployed->model;
  const std::vector<Place> floats = operators_where(model, [](const Subgraph& graph, const Operator& op) {
    return op.code != OpCode::DEQUANTIZE && op.code != OpCode::CUSTOM && op.code != OpCode::CAST &&
           !op.outputs.empty() && graph.tensors[op.outputs.front()].type == TensorType::FLOAT32;
  });
  if (floats.empty() || !has_quantized_activations(model)) {
    return {};
  }
  return {
      {.severity = Severity::note,
       .message = "the quantized file is not all integer",
       .detail = fmt::format(": {} in float32 ({}), starting with {}",
                             counted(floats.size(), "operator computes", "operators compute"),
                             listed_briefly(kinds_of(model, floats)), operator_text(model, floats.front())),
       .help = "Lint the float model to see why they have no int8 form, and which --fix can rewrite. "
               "Integer-only hardware cannot run them.",
       .location = {.op = is_compared ? Place{} : floats.front()}}};
}

std::vector<Finding> check(const Prepared& stage) {
  if (!stage.deployed->layout) {
    std::vector<Finding> findings = wrong_kernels(stage, TensorType::INT8);
    std::ranges::move(left_in_float(stage), std::back_inserter(findings));
    return findings;
  }
  std::vector<Finding> findings;
  for (const Islands& alike : find_islands(stage, std::not_fn(lacks_only_int16(stage)))) {
    findings.push_back(finding_for(stage, alike));
  }
  advise_extraction(stage, findings);
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "op-not-quantizable",
      .summary = "An operator has no integer form",
      .page =
          {.detects = "Operators that have no kernel for the chosen activation type in the runtime that "
                      "`--runtime-version` names. Neighbouring ones form one float island. It is an error, "
                      "or a note if `--allow` permits the fallback. In a file that is already quantized, "
                      "float operators are a note, and an int8 RESIZE_BILINEAR that LiteRT would carry past "
                      "the image's edge is an error.",
           .hurts =
               "TensorFlow leaves such an operator in float with no warning, even when asked for int8 only. "
               "Integer-only hardware cannot run it, and elsewhere each value is converted in and out.",
           .example = "`tf.pow(x, 3)` in a hand-written GELU.",
           .remedy = "`--fix` rewrites SQUARE, NEG, ADD_N, small powers, some divisions and a hand-written "
                     "GELU, PReLU or other activation, and an FFT. Otherwise rewrite it with operators that "
                     "quantize, move it out of the model, or pass `--allow float`."},
      .messages = {"Quantization not yet supported for op",
                   ("op operand|result #0 must be tensor of <types> values, but got "
                    "'tensor<name>!quant.uniform ... tfl"),
                   "Unsupported op for <name> quantization ... quantizer|recipe",
                   "Unsupported operation <name> for Algorithm",
                   ("Unimplemented: this graph contains an operator of type <name> for which the quantized "
                    "form is not yet implemented."),
                   "Unable to quantize buffer or min/max value for input 1 in op <op>"},
      .general_messages = {"RuntimeError: Failed to quantize"},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::op_not_quantizable_rule
