#include "lint/rule.h"

namespace tqlint {

Rule uint8_on_micro_rule() {
  return {
      .id = "uint8-on-micro",
      .summary = "TFLite Micro has no uint8 arithmetic",
      .stage = Stage::target,
      .page = {.detects = "TFLite Micro takes uint8 only at the interface, where a QUANTIZE turns it into "
                          "int8. Older builds do not take even that.",
               .hurts = "Many tutorials and hosted models are from TensorFlow 1, which quantized to uint8 "
                        "throughout. They fail at their first layer.",
               .example = "`mobilenet_v1_0.25_128_quant.tflite` on a microcontroller.",
               .remedy =
                   "Quantize the float model to int8, with an int8 interface, as tqlint does by default."},
      .messages = {"Type UINT8 (3) not supported.",
                   "input->type == kTfLiteFloat32 || input->type == kTfLiteInt16 || input->type == "
                   "kTfLiteInt8 was not true."},
  };
}

}  // namespace tqlint
