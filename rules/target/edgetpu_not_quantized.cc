#include "lint/rule.h"

namespace tqlint {

Rule edgetpu_not_quantized_rule() {
  return {
      .id = "edgetpu-not-quantized",
      .summary = "The Edge TPU compiler says that the model is not quantized",
      .stage = Stage::target,
      .page =
          {.detects = "The Edge TPU takes only 8-bit tensors, and the file has float or int16 ones.",
           .hurts = "The compiler refuses the file, or succeeds with no operator mapped. The complaint about "
                    "a data type is harmless on the QUANTIZE and DEQUANTIZE of a float interface.",
           .example =
               "A dynamic-range model, or one with an operator that the converter silently left in float.",
           .remedy = "See `hybrid` and `op-not-quantizable`, which tqlint checks. Use an 8-bit interface, "
                     "and always read how many operators the compiler mapped."},
      .messages = {"Model not quantized", "Invalid model: <file>",
                   "Operation is working on an unsupported data type"},
      .command = "tqlint MODEL.tflite",
  };
}

}  // namespace tqlint
