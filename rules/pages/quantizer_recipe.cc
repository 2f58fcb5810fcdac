#include "lint/rule.h"

namespace tqlint::quantizer_recipe_rule {

Rule rule() {
  return {
      .id = "quantizer-recipe",
      .summary = "ai-edge-quantizer's recipe does not fit the model",
      .page = {.detects =
                   "A recipe asks for a scheme that an operator or a tensor cannot have: blocks that do not "
                   "divide the weights' rows, integer activations with float weights, or no scheme at all.",
               .hurts = "The quantizer stops at the first such tensor, and writes nothing.",
               .example = "Blocks of 32 for a dense layer with 100 inputs.",
               .remedy = "Load a stock recipe, and narrow it with a regular expression to the layers that "
                         "can take it. Use a scale for each channel where the block size does not divide. "
                         "Give tensors unique names."},
      .messages = {"is not divisible by block size ... quantize|dimension|tensor",
                   "dimension must be divisible by block size",
                   "Can not quantize without a quantization recipe.",
                   "An op can not be set to have integer activation but float weights!",
                   "Blockwise quantization does not support", "Unsupported op for blockwise quantization",
                   "Quantization config <name> was not found in the policy.",
                   "Unsupported op for <name> Error: Quantization config",
                   "Tensor name <name> is not unique in the model.",
                   "received multiple quantization parameters from the source op",
                   "Failed to get quantization parameters for tensor",
                   "Activation quantization is only supported for 16 or 8 bits."},
      .command = {"MODEL.tflite", {{"data", "SAMPLES"}}},
  };
}

}  // namespace tqlint::quantizer_recipe_rule
