#include "lint/rule.h"
#include "rules/target/islands.h"

namespace tqlint::int16_gaps_rule {
namespace {

/// How to spell an operator with ones that have a 16x8 form.
std::string_view rewrite_of(OpCode code) {
  switch (code) {
    case OpCode::SQUARED_DIFFERENCE:
      return "Write it as d = a - b and then d * d. ";
    case OpCode::HARD_SWISH:
      return "ReLU6 and x * sigmoid(x) have 16x8 forms, but need fine-tuning in its place. ";
    case OpCode::PRELU:
      return "Write it as maximum(x, 0) + slope * minimum(x, 0). ";
    default:
      return "";
  }
}

std::vector<Finding> check(const Prepared& stage) {
  if (!stage.deployed->layout) {
    return wrong_kernels(stage, TensorType::INT16);
  }
  std::vector<Finding> findings;
  for (const Islands& alike : find_islands(stage, lacks_only_int16(stage))) {
    const OpCode code = stage.prepared.op(alike.front().operators.front()).code;
    Finding& finding = findings.emplace_back(island_finding(
        stage, alike,
        fmt::format("It can be quantized to int8, without --activations int16. {}", rewrite_of(code))));
    if (finding.severity == Severity::error) {
      finding.explains = {
          fmt::format("Quantization to 16x8-bit not yet supported for op: '{}'.", name_of(code))};
    }
  }
  advise_extraction(stage, findings);
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "int16-gaps",
      .summary = "An operator has an int8 form but no 16x8 one",
      .page = {.detects =
                   "With `--activations int16`, operators that would quantize to int8 but have no working "
                   "16x8 kernel on the runtime that `--runtime-version` names. It is an error, or a note "
                   "with `--allow float`. In a file that is quantized already, an int16 RESIZE_BILINEAR that "
                   "LiteRT would carry past the image's edge.",
               .hurts = "TensorFlow's table for 16x8 and the kernels disagree, so conversion either stops or "
                        "writes a file that does not run.",
               .example = "SQUARED_DIFFERENCE, in every layer normalization.",
               .remedy = "Rewrite it with operators that have the form, leave it in float with `--allow "
                         "float`, or use int8. `docs/operators.md` has the table."},
      .messages = {"Quantization to 16x8-bit not yet supported for op", "Type INT16 is not supported",
                   "Hybrid models are not supported on TFLite Micro. ... int16",
                   "only supports <types> got 7. ... Type code 7 stands for int16",
                   "only supports <types> got INT16", "Only <types> supported currently, got INT16",
                   "Unsupported data type INT16", "Type 7 is not supported ... Type code 7 stands for int16",
                   "bias->type != kTfLiteInt64", "Expected bias type to be <name> Int16Quant"},
      .command = {"MODEL.tflite", {{"activations", "int16"}}},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::int16_gaps_rule
