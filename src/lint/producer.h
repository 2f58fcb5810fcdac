#pragma once

#include <string>
#include <string_view>

#include "model/model.h"

namespace tqlint {

/// The tool that made a file, in whose terms a remedy is worded.
enum class Producer { unknown, tensorflow, keras2, keras3, onnx2tf, ultralytics, litert_torch };

/// Told from the description, the metadata, the signatures and the tensors' names.
Producer producer_of(const Model& model);

/// One piece of advice in each tool's terms. What is left empty falls back: Ultralytics to `pytorch`, onnx2tf
/// to `pytorch`, and all to `general`.
struct Advice {
  std::string general;
  std::string keras;    ///< Keras 2, Keras 3 and plain TensorFlow.
  std::string pytorch;  ///< litert-torch, and what reaches the format from PyTorch by other roads.
  std::string onnx2tf;
  std::string ultralytics;
};

/// The advice for the tool that made the model:
///   worded_for(model, {.general = "Use ReLU6.", .keras = "Use:\n  keras.layers.ReLU(6)"})
std::string worded_for(const Model& model, const Advice& advice);

// Lines of help that many rules need. Each is a sentence that ends in a colon and then a line of code, with
// no line break after it; for an unknown tool it is a plain sentence.

/// How to export with every input size fixed, the batch included.
std::string fix_sizes_help(const Model& model);

/// How to export a float32 file again once the model has been changed.
std::string export_again_help(const Model& model);

}  // namespace tqlint
