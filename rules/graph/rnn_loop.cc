#include <algorithm>

#include "base/text.h"
#include "lint/context.h"
#include "lint/producer.h"
#include "lint/rule.h"
#include "model/links.h"
#include "rewrite/recurrent_loop.h"
#include "rules/support/operators.h"
#include "rules/support/source_checks.h"
#include "target/targets.h"

namespace tqlint::rnn_loop_rule {
namespace {

using Cell = RecurrentLoop::Cell;

constexpr std::string_view parse_failure =
    "Failed to parse the model: pybind11::init(): factory function returned nullptr.";
constexpr std::string_view open_batch_failure =
    "'tf.TensorListReserve' op requires element_shape to be static during TF Lite transformation pass";

/// The layer's class in Keras.
std::string_view class_of(Cell cell) {
  switch (cell) {
    case Cell::gru:
      return "GRU";
    case Cell::lstm:
      return "LSTM";
    case Cell::simple:
      return "SimpleRNN";
    default:
      return "RNN";
  }
}

std::string describe(const RecurrentLoop& loop, size_t number, size_t count) {
  std::string text = fmt::format("{} layer", class_of(loop.cell));
  if (!loop.layer.empty()) {
    text += " " + in_quotes(loop.layer);
  } else if (count > 1) {
    text += fmt::format(" (recurrent layer {} of {})", number, count);
  }
  text += loop.units ? fmt::format(", with {} and ", counted(*loop.units, "unit")) : ", with ";
  return text + (loop.steps ? counted(std::max(*loop.steps, 0), "step") : "a dynamic number of steps");
}

std::string unrolling_in_keras(const Model& model, const RecurrentLoop& loop) {
  const std::string_view size = loop.cell == Cell::other ? "cell" : "units";
  std::string text = fmt::format(
      "Give the model's Input batch_size=1{}, and unroll the layer. Its trained weights still fit:\n"
      "  keras.layers.{}({}, unroll=True)",
      loop.steps ? "" : " and a fixed number of steps", class_of(loop.cell),
      loop.units && loop.cell != Cell::other ? std::to_string(*loop.units) : std::string(size));
  if (loop.cell == Cell::lstm) {
    text += producer_of(model) == Producer::keras3 ? "\nKeras 3 never fuses an LSTM into one operator, but "
                                                     "Keras 2 (tf_keras) does with a fixed batch."
                                                   : "\nKeras 2 needs no unrolling for a plain LSTM with "
                                                     "fixed sizes, which it fuses into one operator.";
    text += " That operator keeps its state from one call to the next.";
  }
  return text;
}

std::string remedy(const Model& model, const RecurrentLoop& loop) {
  return worded_for(model,
                    {.general = "Fix the batch size and the number of steps, and unroll the layer.",
                     .keras = unrolling_in_keras(model, loop),
                     .pytorch = "Fix the number of steps, and call the cell in a plain Python loop, which "
                                "the export unrolls.",
                     .onnx2tf = "Fix the batch size and the number of steps, and unroll the layer:\n"
                                "  onnx2tf -i model.onnx -b 1 --enable_rnn_unroll"}) +
         "\n"
         "For a long sequence, export a single step with its state as an input and an output, and loop in "
         "the application.";
}

Finding loop_finding(const Model& model, const RecurrentLoop& loop, size_t number, size_t count) {
  const bool has_lists = !loop.list_operators.empty();
  Finding finding{
      .message =
          fmt::format("the {}, became a WHILE loop{}", describe(loop, number, count),
                      has_lists ? " with TensorList operators, which have no int8 form and need the Flex "
                                  "delegate to run"
                                : ""),
      .detail = has_lists ? ""
                          : ". TensorFlow's int8 converter crashes on such a loop or leaves its state in "
                            "float, and accelerators do not run it",
      .help = remedy(model, loop),
      .location = {.op = loop.loop},
      .covers = loop.list_operators,
      .layer = loop.layer,
  };
  if (has_lists) {
    finding.explains = {std::string(open_batch_failure)};
  } else {
    finding.explains = {std::string(parse_failure), "Segmentation fault"};
  }
  for (const Place place : operator_places(model)) {
    if (place.subgraph == loop.body || place.subgraph == loop.condition) {
      finding.covers.push_back(place);
    }
  }
  return finding;
}

/// TensorList operators that serve no recurrent layer, and the loops that they stand in.
Finding lists_finding(const Model& model, const std::vector<Place>& lists) {
  Finding finding{
      .message = fmt::format("{}{} works on a TensorList, which has no int8 form and is not part of LiteRT's "
                             "builtin operators",
                             operator_text(model, lists.front()), and_more(lists.size(), "operator")),
      .help =
          "Lists come from a loop that collects its results, such as tf.map_fn, tf.scan or a TensorArray. "
          "Work on the whole tensor at once, or use a plain Python loop over a fixed count. " +
          fix_sizes_help(model),
      .explains = {std::string(open_batch_failure)},
      .location = {.op = lists.front()},
      .covers = lists,
  };
  for (const Place place : operator_places(model)) {
    const std::vector<int> called = called_subgraphs(model.op(place));
    if (std::ranges::find_first_of(lists, called, {}, &Place::subgraph) != lists.end()) {
      finding.covers.push_back(place);
    }
  }
  return finding;
}

/// A loop that is in integers already, or whose state is to stay in float, has no converter left to trouble.
bool runs_as_it_is(const Imported& stage, const RecurrentLoop& loop) {
  const Subgraph& body = stage.model.subgraphs[loop.body];
  const auto is_quantized = [&](int variable) { return body.tensors[variable].is_quantized(); };
  return loop.list_operators.empty() && traits_of(stage.config.device).runs_loops() &&
         (stage.config.scheme.is_dynamic() || std::ranges::any_of(body.inputs, is_quantized));
}

std::vector<Finding> check(const Imported& stage) {
  const std::vector<RecurrentLoop> loops = find_recurrent_loops(stage.model);
  std::vector<Place> lists =
      operators_where(stage.model, [](const Subgraph&, const Operator& op) { return is_list_operator(op); });
  std::vector<Finding> findings;
  for (const RecurrentLoop& loop : loops) {
    if (runs_as_it_is(stage, loop)) {
      continue;
    }
    findings.push_back(loop_finding(stage.model, loop, &loop - loops.data() + 1, loops.size()));
    std::erase_if(lists, [&](Place place) { return std::ranges::count(findings.back().covers, place) > 0; });
  }
  if (!lists.empty()) {
    findings.push_back(lists_finding(stage.model, lists));
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "rnn-loop",
      .summary = "A recurrent layer became a loop or TensorList operators",
      .page =
          {.detects = "A recurrent layer that became a WHILE loop, with any TensorList operators that it "
                      "uses. Other TensorList operators get a separate finding. Both are errors. A loop is "
                      "accepted on LiteRT and TFLite Micro if it is quantized already, and with "
                      "`--activations dynamic`. In a frozen graph or a SavedModel, a layer that will become "
                      "such a loop is a warning, or an error if its batch is dynamic.",
           .hurts =
               "TensorFlow 2.4 refuses to calibrate a model with subgraphs, and hides the reason behind "
               "`factory function returned nullptr`. TensorFlow 2.19 ends in a segmentation fault, or leaves "
               "the loop's state in float. TensorList operators need the Flex delegate, which small "
               "targets lack.",
           .example = "`keras.layers.GRU(8)` in any Keras, or `keras.layers.LSTM(8)` in Keras 3.",
           .remedy = "`--fix` makes it an all-integer loop for LiteRT and TFLite Micro, and unrolls it for "
                     "an accelerator, as `tqlint fix` does for other quantizers. In the "
                     "source, fix the batch size and the number of steps, and pass `unroll=True`. Keras 2 "
                     "fuses an LSTM with a fixed batch into one operator. For a long sequence, export a "
                     "single step with explicit state."},
      .messages = {parse_failure,
                   open_batch_failure,
                   "requires element_shape to be ... TensorList",
                   "Lowering tensor list ops is failed.",
                   "failed to legalize operation 'tf.TensorList<name>' that was explicitly marked illegal",
                   "'tf.TensorList<name>' op is neither a custom op nor a flex op",
                   "Node number 3 (FlexTensorList|Array<name>) failed to prepare|invoke",
                   "Only models with a single subgraph are supported",
                   "Only 1 subgraph is currently supported.",
                   "Didn't find op for builtin opcode 'WHILE'",
                   "Didn't find op for builtin opcode 'WHILE' ... Failed to get registration from op code",
                   "Quantization not yet supported for op: 'WHILE'.",
                   "the variant type is not natively supported in TFLite",
                   "TFLite converter doesn't support Control Flow V1 ops",
                   "Failed to functionalize Control Flow V1 ops.",
                   "TensorFlow Lite currently doesn't support control flow ops: Enter, Exit",
                   "custom implementations: <names> TensorList|Array",
                   "custom implementations: <names> LoopCond",
                   "Unsupported layer types: <names> TensorList",
                   "Encountered unresolved custom op: Enter",
                   "'tf.CudnnRNN*' op is neither a custom op nor a flex op",
                   "FlexTensorList<name>",
                   "factory function returned nullptr",
                   "Container __per_step_0 does not exist.",
                   "Unsupported layer types: <names> WHILE"},
      .general_messages = {"Failed to parse the model: ... ValueError|RuntimeError|calibrator|tflite|lite",
                           "Segmentation fault (core dumped) ... convert|quantize.py",
                           "Segmentation fault (core dumped) ... converter|calibrator",
                           "Segmentation fault ... convert|quantize.py", "SIGSEGV ... convert|quantize.py",
                           "Segmentation fault ... converter|calibrator", "SIGSEGV ... converter|calibrator",
                           "WHILE|UNIDIRECTIONAL_SEQUENCE_LSTM) failed to prepare|invoke"},
      .checks = {Check{check}, source_check(check_source_loops)},
  };
}

}  // namespace tqlint::rnn_loop_rule
