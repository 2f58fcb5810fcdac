#include <algorithm>

#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "rewrite/recurrent_loop.h"

namespace tqlint {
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
  return text + (loop.steps ? counted(std::max(*loop.steps, 0), "step") : "an open number of steps");
}

std::string remedy(const RecurrentLoop& loop) {
  const std::string_view size = loop.cell == Cell::other ? "cell" : "units";
  std::string text = fmt::format(
      "Give the model's Input batch_size=1{}, and unroll the layer. Its trained weights still fit:\n"
      "  keras.layers.{}({}, unroll=True)\n",
      loop.steps ? "" : " and a fixed number of steps", class_of(loop.cell),
      loop.units && loop.cell != Cell::other ? std::to_string(*loop.units) : std::string(size));
  if (loop.cell == Cell::lstm) {
    text +=
        "Or export it with Keras 2 (tf_keras) and a fixed batch, which fuses an LSTM into one "
        "UNIDIRECTIONAL_SEQUENCE_LSTM. Keras 3 never does.\n";
  }
  return text +
         "For a long sequence, export one step with the state as an input and an output, and loop in the "
         "application.";
}

Finding loop_finding(const Model& model, const RecurrentLoop& loop, size_t number, size_t count) {
  const bool has_lists = !loop.list_operators.empty();
  Finding finding{
      .message =
          fmt::format("the {}, became a WHILE loop{}", describe(loop, number, count),
                      has_lists ? " with TensorList operators, which have no int8 form and need the Flex "
                                  "delegate to run"
                                : ", on which TensorFlow's int8 converter crashes or leaves the state in "
                                  "float, and which accelerators do not run"),
      .help = remedy(loop),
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

std::vector<Finding> check(const Subject& subject) {
  const std::vector<RecurrentLoop> loops = find_recurrent_loops(subject.model);
  std::vector<Finding> findings;
  for (const RecurrentLoop& loop : loops) {
    findings.push_back(loop_finding(subject.model, loop, findings.size() + 1, loops.size()));
  }
  return findings;
}

}  // namespace

Rule rnn_loop_rule() {
  return {
      .id = "rnn-loop",
      .summary = "A recurrent layer became a loop or TensorList operators",
      .page =
          {.detects =
               "A WHILE loop whose body multiplies a state by weights and carries the result to the next "
               "step, with the TensorList operators that serve it. The cell is told by its gates.",
           .hurts =
               "TensorFlow 2.4 refuses to calibrate a model with subgraphs, and hides the reason behind "
               "`factory function returned nullptr`. TensorFlow 2.19 ends in a segmentation fault, or leaves "
               "the loop's state in float. TensorList operators need the Flex delegate, which small "
               "targets lack.",
           .example = "`keras.layers.GRU(8)` in any Keras, or `keras.layers.LSTM(8)` in Keras 3.",
           .remedy =
               "Fix the batch size and the number of steps, and pass `unroll=True`. Keras 2 fuses an LSTM "
               "with a fixed batch into one operator. For a long sequence, export a single step with "
               "explicit state."},
      .messages = {parse_failure, open_batch_failure, "Lowering tensor list ops is failed.",
                   "Only models with a single subgraph are supported, model had 3 subgraphs",
                   "Segmentation fault"},
      .check = check,
  };
}

}  // namespace tqlint
