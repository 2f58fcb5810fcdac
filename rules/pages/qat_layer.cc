#include "lint/rule.h"

namespace tqlint::qat_layer_rule {

Rule rule() {
  return {
      .id = "qat-layer",
      .summary = "Quantization-aware training does not know a layer",
      .page = {.detects = "The Model Optimization Toolkit's `quantize_model` knows a fixed list of Keras "
                          "layers. It takes no custom layer, no TensorFlow operator used as a layer, and no "
                          "model nested in another.",
               .hurts = "The model cannot be prepared for training, or cannot be loaded again afterwards.",
               .example = "A BatchNormalization that follows no convolution, or a pretrained backbone used "
                          "as one layer.",
               .remedy = "Quantize after training first, which is often enough. Otherwise mark only the "
                         "supported layers with `quantize_annotate_layer`, give the others a "
                         "`QuantizeConfig`, flatten nested models, and load inside `quantize_scope()`."},
      .messages = {"You can quantize this layer by passing a `tfmot.quantization.keras.QuantizeConfig`",
                   "Layer <name> is not supported. You can quantize this layer",
                   "Quantizing a <name> Model inside another <name> Model is not supported.",
                   "Unable to clone model. This generally happens if you used custom Keras layers",
                   "Unknown layer: 'QuantizeLayer|Wrapper'",
                   ("Only some Keras activations under <name> are supported. For other activations, use "
                    "`Quantizer`")},
      .command = {"MODEL.tflite", {{"data", "SAMPLES"}}},
  };
}

}  // namespace tqlint::qat_layer_rule
