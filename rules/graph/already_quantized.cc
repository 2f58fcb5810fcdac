#include "lint/rule.h"
#include "model/quantized.h"

namespace tqlint {
namespace {

std::vector<Finding> check(const Subject& subject) {
  const Place first = first_quantized_operator(subject.model);
  if (!first.exists()) {
    return {};
  }
  return {{
      .severity = subject.wants_quantizing ? Severity::error : Severity::note,
      .message = subject.wants_quantizing ? "this model is already quantized, so it cannot be quantized again"
                                          : "this model is already quantized",
      .help = "To quantize, start from the float32 export. To see what this file lost, run:\n"
              "  tqlint compare FLOAT.tflite THIS.tflite --data SAMPLES",
      .location = {.op = first},
  }};
}

}  // namespace

Rule already_quantized_rule() {
  return {
      .id = "already-quantized",
      .summary = "The input is not a plain float model",
      .page = {.detects =
                   "Operators with quantized operands. It is a note when the file is only linted, and an "
                   "error when `--data` or `-o` asks for it to be quantized. Float16 weights do not count.",
               .hurts = "The float values that a quantizer starts from are gone.",
               .example = "Passing the converter's int8 or dynamic-range output in place of its float one.",
               .remedy =
                   "Export without `converter.optimizations`, or judge the file with `tqlint compare`."},
      .messages = {"Quantization not yet supported for op: 'DEQUANTIZE'."},
      .check = check,
  };
}

}  // namespace tqlint
