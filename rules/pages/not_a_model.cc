#include "lint/rule.h"

namespace tqlint::not_a_model_rule {

Rule rule() {
  return {
      .id = "not-a-model",
      .summary = "What the runtime was given is not a whole .tflite model",
      .page = {.detects = "The path is wrong, or the bytes are not a .tflite flatbuffer: a Git LFS pointer, "
                          "a web page, an empty or truncated download, a Keras, ONNX or frozen TensorFlow "
                          "file under a new name, or an asset that the build compressed.",
               .hurts = "The runtime checks only for the letters TFL3 and a sound flatbuffer, so all of "
                        "these get the same few messages. TFLite Micro checks nothing, and reads a schema "
                        "version of nonsense from a corrupt or unaligned array.",
               .example =
                   "A repository that was cloned without `git lfs pull`, whose model is 130 bytes of text.",
               .remedy =
                   "Run tqlint on the very file that the application opens, which says what it is. If that "
                   "is sound, check the path, load the whole file into a direct buffer, and on Android keep "
                   "it uncompressed with `noCompress 'tflite'`. Declare a C array `alignas(16) const`."},
      .messages = {"Model provided has model identifier",
                   "Model provided must have at least 7 bytes to hold identifier.",
                   "is not a valid Flatbuffer buffer|model",
                   "is not a valid TensorFlow Lite model",
                   "does not encode a valid <name> model ... Buffer|Flow|tflite",
                   "The model allocation is null/empty",
                   "ValueError: Could not open '<name>.tflite|lite'",
                   "Could not open '.tflite'.",
                   "Mmap of '<name>.tflite' failed",
                   "Mmap of '3' at offset '0' failed with error '22'.",
                   "Failed to mmap model",
                   "Found builtin operator <op> with custom options.",
                   "Unable to create model from buffer|file",
                   "Model provided is schema version 0 not equal to supported version 3.",
                   "This file can not be opened as a file descriptor; it is probably compressed",
                   "Model ByteBuffer should be either a MappedByteBuffer of the model file",
                   "Did not get operators|tensors <name> in subgraph",
                   "No subgraph|buffers in the model. ... tflite|lite|Interpreter",
                   "specifies out of range buffer",
                   "Constant buffer 5 specified an out of range offset.",
                   "Unable to open file at <name>.tflite|task",
                   "Unable to open zip archive. ... mediapipe|task|tflite",
                   "Buffer contents inconsistent with generated schema."},
      .general_messages = {"Could not build model from the provided pre-loaded flatbuffer",
                           "Failed to parse TFLite file"},
      .command = {"MODEL.tflite"},
  };
}

}  // namespace tqlint::not_a_model_rule
