#include "lint/producer.h"

#include <algorithm>
#include <initializer_list>

namespace tqlint {
namespace {

bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool has_name_with(const Model& model, std::initializer_list<std::string_view> parts) {
  const auto matches = [&](const Tensor& tensor) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return mentions(tensor.name, part); });
  };
  return std::ranges::any_of(
      model.subgraphs, [&](const Subgraph& graph) { return std::ranges::any_of(graph.tensors, matches); });
}

/// It names tensors after the classes of the modules, and positional inputs args_0 and so on.
bool is_from_litert_torch(const Model& model) {
  return has_name_with(model, {"torch.nn.modules.", "serving_default_output_0_output"}) ||
         (has_name_with(model, {"serving_default_args_0"}) &&
          std::ranges::count(model.metadata, "keep_stablehlo_constant", &Metadata::name) > 0);
}

/// Release 2 signs its files. Release 1 builds a Keras model out of bare TensorFlow calls, with a separate
/// addition for each bias, which few people write by hand.
bool is_from_onnx2tf(const Model& model) {
  return mentions(model.description, "onnx2tf") ||
         (has_name_with(model, {"/tf.nn.convolution"}) && has_name_with(model, {"/tf.math.add"}));
}

/// Older releases give their name as the author; newer ones append a zip file with a metadata.json.
bool is_from_ultralytics(const Model& model, bool is_from_pytorch) {
  const auto names_it = [](const Metadata& entry) { return mentions(entry.data.text(), "Ultralytics"); };
  return std::ranges::any_of(model.metadata, names_it) || has_name_with(model, {"ultralytics.nn."}) ||
         (is_from_pytorch && mentions(model.archive.text(), "metadata.json"));
}

/// Keras names its scopes after the model and the layer, and few people rename them all.
bool is_from_keras(const Model& model) {
  return has_name_with(model, {"model/", "functional", "sequential", "/dense", "/conv1d", "/conv2d"});
}

/// Keras 3 numbers the outputs, which Keras 2 names after their layers, and exports through a second call.
bool is_from_keras3(const Model& model) {
  const auto is_numbered = [](const Signature& signature) {
    return std::ranges::count(signature.outputs, "output_0", &Signature::Binding::name) > 0;
  };
  return has_name_with(model, {"StatefulPartitionedCall_1:", "keras_tensor"}) &&
         std::ranges::any_of(model.signatures, is_numbered);
}

}  // namespace

Producer producer_of(const Model& model) {
  const bool is_torch = is_from_litert_torch(model);
  const bool is_onnx = is_from_onnx2tf(model);
  if (is_from_ultralytics(model, is_torch || is_onnx)) {
    return Producer::ultralytics;
  }
  if (is_torch || is_onnx) {
    return is_torch ? Producer::litert_torch : Producer::onnx2tf;
  }
  // onnx-tf goes through TensorFlow's converter too, but its users have no TensorFlow code to change.
  if (!model.description.ends_with(" Converted.") || has_name_with(model, {"onnx_tf_prefix_"})) {
    return Producer::unknown;
  }
  if (is_from_keras3(model)) {
    return Producer::keras3;
  }
  return is_from_keras(model) ? Producer::keras2 : Producer::tensorflow;
}

std::string worded_for(const Model& model, const Advice& advice) {
  const auto or_else = [](const std::string& text, const std::string& other) {
    return text.empty() ? other : text;
  };
  std::string pytorch = or_else(advice.pytorch, advice.general);
  switch (producer_of(model)) {
    case Producer::tensorflow:
    case Producer::keras2:
    case Producer::keras3:
      return or_else(advice.keras, advice.general);
    case Producer::onnx2tf:
      return or_else(advice.onnx2tf, pytorch);
    case Producer::ultralytics:
      return or_else(advice.ultralytics, pytorch);
    case Producer::litert_torch:
      return pytorch;
    case Producer::unknown:
      break;
  }
  return advice.general;
}

std::string fix_sizes_help(const Model& model) {
  if (producer_of(model) == Producer::tensorflow) {
    return "Give every input a fixed shape, the batch included:\n"
           "  tf.function(model).get_concrete_function(tf.TensorSpec([1, *shape]))";
  }
  return worded_for(model,
                    {.general = "Export with every input size fixed, and a batch of 1.",
                     .keras = "Fix every input size, the batch included:\n  keras.Input(shape, batch_size=1)",
                     .pytorch = "Convert with no dynamic_shapes, so that the sample fixes every size:\n"
                                "  litert_torch.convert(model.eval(), (sample,))",
                     .onnx2tf = "Fix every input size, the batch included, in the ONNX model's order:\n"
                                "  onnx2tf -i model.onnx -ois INPUT:1,C,H,W",
                     .ultralytics = "Export for LiteRT, which fixes every size:\n"
                                    "  yolo export model=MODEL.pt format=litert batch=1"});
}

std::string export_again_help(const Model& model) {
  if (producer_of(model) == Producer::tensorflow) {
    return "Export as float32, with no optimizations:\n"
           "  tf.lite.TFLiteConverter.from_saved_model(path).convert()";
  }
  return worded_for(model, {.general = "Export the model again as float32.",
                            .keras = "Export as float32, with no optimizations:\n"
                                     "  tf.lite.TFLiteConverter.from_keras_model(model).convert()",
                            .pytorch = "Export as float32, with no quant_config:\n"
                                       "  litert_torch.convert(model.eval(), (sample,)).export(path)",
                            .onnx2tf = "Convert again, and take the file that ends in _float32.tflite:\n"
                                       "  onnx2tf -i model.onnx",
                            .ultralytics = "Export as float32, with no quantize argument:\n"
                                           "  yolo export model=MODEL.pt format=litert"});
}

}  // namespace tqlint
