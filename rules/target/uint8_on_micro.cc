#include "lint/producer.h"
#include "lint/rule.h"
#include "rules/support/micro_findings.h"
#include "rules/support/operators.h"
#include "target/fit.h"

namespace tqlint::uint8_on_micro_rule {
namespace {

std::string help_for(const Prepared& stage, const Operator& op) {
  if (op.code == OpCode::CAST) {
    return "Give the model a float32 input in place of the cast, and pass --input-type uint8.";
  }
  if (stage.deployed->layout) {
    return "TFLite Micro converts uint8 only from and to int8. Choose another --input-type or --output-type.";
  }
  return "Quantize the float model to int8. " + export_again_help(stage.model);
}

std::vector<Finding> check(const Prepared& stage) {
  const std::vector<Stopped> causes = stopped_operators(stage, {MicroGap::Kind::uint8});
  if (causes.empty()) {
    return {};
  }
  Stopped all = causes.front();
  for (const Stopped& cause : std::span(causes).subspan(1)) {
    all.operators.insert(all.operators.end(), cause.operators.begin(), cause.operators.end());
  }
  return {stopped_finding(stage, all, help_for(stage, stage.deployed->fit->model.op(all.operators.front())))};
}

}  // namespace

Rule rule() {
  return {
      .id = "uint8-on-micro",
      .summary = "TFLite Micro has no uint8 arithmetic",
      .page = {.detects =
                   "With `--target micro`, operators that compute in uint8. TFLite Micro takes it only at "
                   "the interface, where a QUANTIZE turns it into int8. Older builds do not take even that.",
               .hurts = "Many tutorials and hosted models are from TensorFlow 1, which quantized to uint8 "
                        "throughout. They fail at their first layer.",
               .example = "`mobilenet_v1_0.25_128_quant.tflite` on a microcontroller.",
               .remedy =
                   "Quantize the float model to int8, with an int8 interface, as tqlint does by default."},
      .messages = {"Type UINT8 (3) not supported.",
                   "Type UINT8 is not supported ... failed to prepare|invoke with status",
                   "Only <types> supported currently, got UINT8 ... with status",
                   ("input->type == kTfLiteFloat32 || input->type == kTfLiteInt16 || input->type == "
                    "kTfLiteInt8 was not true."),
                   "Input UINT8, output <type> not supported.",
                   ("output->type == kTfLiteInt8 || output->type == kTfLiteInt16 ... Node QUANTIZE (number "
                    "0) failed to prepare with status")},
      .checks = {Check{check}},
      .targets = targets_with(&TargetTraits::runs_micro),
  };
}

}  // namespace tqlint::uint8_on_micro_rule
