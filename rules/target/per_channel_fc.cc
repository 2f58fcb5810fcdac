#include "lint/rule.h"

namespace tqlint {

Rule per_channel_fc_rule() {
  return {
      .id = "per-channel-fc",
      .summary = "Dense weights have a scale for each channel, on a target that expects one",
      .stage = Stage::target,
      .page = {.detects = "Since 2024 the converter gives FULLY_CONNECTED weights a scale for each output, "
                          "without raising the operator's version.",
               .hurts = "TFLite Micro builds from before the middle of 2024 use one scale for all outputs, "
                        "and give wrong answers with no error. NNAPI and Hexagon refuse the layer.",
               .example = "A dense classifier that is right in Python and wrong on a board with an older "
                          "Arduino library.",
               .remedy =
                   "Pass `--per-tensor dense` to tqlint. In TensorFlow, set "
                   "`converter._experimental_disable_per_channel_quantization_for_dense_layers = True`."},
      .messages = {"FullyConnected per-channel quantization not yet supported on Hexagon.",
                   "Invalid input tensor type TENSOR_QUANT8_SYMM_PER_CHANNEL"},
  };
}

}  // namespace tqlint
