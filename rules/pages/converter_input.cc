#include "lint/rule.h"

namespace tqlint::converter_input_rule {

Rule rule() {
  return {
      .id = "converter-input",
      .summary = "The converter was not told rightly what to convert",
      .page = {.detects = "The converter needs one function to trace, with known inputs and outputs: a "
                          "SavedModel's signature, a Keras model that has been called, or the names of the "
                          "tensors of a frozen graph.",
               .hurts = "It stops before it looks at any operator.",
               .example = "A frozen graph or a checkpoint passed to `from_saved_model`, or an `input_arrays` "
                          "name that the graph does not have.",
               .remedy =
                   "List a SavedModel's signatures with `saved_model_cli show --all --dir PATH`, and choose "
                   "one with `signature_keys`. Call a subclassed model once before converting it. For a "
                   "frozen graph, tqlint prints the command with the right input and output names."},
      .messages =
          {"Invalid tensors '<name>' were found.", "Invalid tensor '<name>' found in tensor shapes map.",
           "This converter can only convert a single ConcreteFunction.", "No ConcreteFunction is specified.",
           "Only support a single signature key.", "Only support at least one signature key.",
           "Invalid signature key '<name>' found. Valid keys are",
           "in the SavedModel's SignatureDefs. Possible values are",
           "SavedModel file does not exist at ... lite|tflite|converter|saved",
           "MetaGraphDef associated with tags <name> could not be found in SavedModel",
           "Please freeze the graph using freeze_graph.py.",
           "Unable to parse input file '<name>' ... lite|tflite|toco|pb",
           "Specified input|output array \"<name>\" is not consumed|produced by any op in this graph.",
           "The model provided has never been called.",
           "cannot be saved <name> because the input shapes have not been set",
           "input array size mismatch: got 1, expected: 0", "--input_arrays and --output_arrays are required",
           "SavedModels with assets/ directory are not supported."},
      .command = {"MODEL.pb"},
  };
}

}  // namespace tqlint::converter_input_rule
