#include <algorithm>
#include <array>

#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "model/entry.h"
#include "model/links.h"
#include "ops/table.h"
#include "rules/graph/operators.h"

namespace tqlint {
namespace {

constexpr std::string_view variables_failure =
    "VAR_HANDLE requires resource variables. Please create ResourceVariables and pass it to the interpreter.";

/// An output that the application is likely to feed back as an input.
struct StatePair {
  Port input;
  Port output;
};

/// The tensors that take an input's values on, either through any operator or through none that has weights.
std::vector<bool> reached_from(const Subgraph& graph, int input, bool through_weights) {
  std::vector<bool> reached(graph.tensors.size());
  reached[input] = true;
  for (const Operator& op : graph.operators) {
    const bool reads_it =
        std::ranges::any_of(op.inputs, [&](int read) { return read != absent && reached[read]; });
    if (reads_it && (through_weights || definition_of(op).quantization.weights.empty())) {
      std::ranges::for_each(op.outputs, [&](int written) { reached[written] = true; });
    }
  }
  return reached;
}

bool is_named_as_state(const Port& port) {
  return std::ranges::any_of(std::array{"state", "hidden", "cache"},
                             [&](const char* word) { return port.name.find(word) != std::string::npos; });
}

bool is_alike(const Tensor& input, const Tensor& output) {
  return input.shape == output.shape && input.type == output.type &&
         (input.type == TensorType::FLOAT32 || input.is_quantized());
}

/// A streaming model has an input and an output besides its state, and mostly carries the state past its
/// weights.
void add_pairs(const Model& model, const Entry& entry, std::vector<StatePair>& pairs) {
  std::vector<StatePair> found;
  std::vector<Port> free = entry.outputs;
  for (const Port& input : entry.inputs) {
    const std::vector<bool> reached =
        reached_from(model.subgraphs[entry.subgraph], input.tensor.index, is_named_as_state(input));
    const auto output = std::ranges::find_if(free, [&](const Port& port) {
      return reached[port.tensor.index] && is_alike(model.tensor(input.tensor), model.tensor(port.tensor));
    });
    if (output != free.end()) {
      found.push_back({input, *output});
      free.erase(output);
    }
  }
  if (free.empty() || found.size() == entry.inputs.size()) {
    std::erase_if(found, [](const StatePair& pair) { return !is_named_as_state(pair.input); });
  }
  pairs.insert(pairs.end(), found.begin(), found.end());
}

std::vector<StatePair> state_pairs(const Model& model) {
  std::vector<StatePair> pairs;
  for (const Entry& entry : entries_of(model)) {
    add_pairs(model, entry, pairs);
  }
  return pairs;
}

std::string pair_text(const Model& model, std::span<const StatePair> pairs) {
  const StatePair& first = pairs.front();
  return fmt::format("input {} {}{} looks like state that output {} feeds back", in_quotes(first.input.name),
                     shape_text(model.tensor(first.input.tensor)), and_more(pairs.size(), "input"),
                     in_quotes(first.output.name));
}

std::optional<Finding> variables(const Model& model) {
  std::vector<Place> writes = operators_where(
      model, [](const Subgraph&, const Operator& op) { return op.code == OpCode::ASSIGN_VARIABLE; });
  const std::vector<Place> reads = operators_where(
      model, [](const Subgraph&, const Operator& op) { return op.code == OpCode::READ_VARIABLE; });
  for (const Place place : operator_places(model)) {
    if (model.op(place).code == OpCode::CALL_ONCE) {  // It only gives the variables their first values.
      const std::vector<int> called = called_subgraphs(model.op(place));
      std::erase_if(writes, [&](Place write) { return std::ranges::count(called, write.subgraph) > 0; });
    }
  }
  if (reads.empty() || writes.empty()) {
    return std::nullopt;
  }
  return Finding{
      .severity = Severity::note,
      .message = fmt::format("the model keeps state in variables ({} and {}), so a result can depend on the "
                             "samples before it",
                             counted(reads.size(), "read"), counted(writes.size(), "write")),
      .help =
          "Calibrate on consecutive steps, in the order that the application sees them. On TFLite Micro, "
          "pass the interpreter a MicroResourceVariables with room for every variable.",
      .explains = {std::string(variables_failure)},
      .location = {.op = reads.front()},
  };
}

std::optional<Finding> unequal_scales(const Model& model) {
  std::vector<StatePair> pairs = state_pairs(model);
  const auto affine_at = [&](const Port& port) {
    return affine_in(model.tensor(port.tensor)).value_or(Affine());
  };
  std::erase_if(pairs,
                [&](const StatePair& pair) { return affine_at(pair.input) == affine_at(pair.output); });
  if (pairs.empty()) {
    return std::nullopt;
  }
  const StatePair& first = pairs.front();
  return Finding{
      .severity = Severity::warning,
      .message = fmt::format("{}, but it has {} and the output has {}", pair_text(model, pairs),
                             affine_text(affine_at(first.input)), affine_text(affine_at(first.output))),
      .help =
          "Copying the bytes from one to the other changes the state at every step. Dequantize the "
          "output and quantize it again for the input, or give both one range.",
      .location = {.tensor = first.input.tensor},
  };
}

std::optional<Finding> float_state(const Model& model) {
  std::vector<StatePair> pairs = state_pairs(model);
  std::erase_if(pairs, [&](const StatePair& pair) { return model.tensor(pair.input.tensor).is_quantized(); });
  if (pairs.empty()) {
    return std::nullopt;
  }
  return Finding{
      .severity = Severity::note,
      .message = pair_text(model, pairs),
      .help =
          "Calibrate on states recorded from real runs, not on zeros. Once quantized, the two have a scale "
          "each: convert between them when feeding back, or keep both in float with --input-type and "
          "--output-type.",
      .location = {.tensor = pairs.front().input.tensor},
  };
}

std::optional<Finding> zero_state(const Subject& subject) {
  const Model& model = subject.prepared;
  std::vector<StatePair> pairs = state_pairs(model);
  std::erase_if(pairs, [&](const StatePair& pair) {
    const Range in = subject.ranges.tensors[pair.input.tensor];
    const Range out = subject.ranges.tensors[pair.output.tensor];
    return in.low != 0 || in.high != 0 || out.low >= out.high;
  });
  if (pairs.empty()) {
    return std::nullopt;
  }
  const Range out = subject.ranges.tensors[pairs.front().output.tensor];
  return Finding{
      .severity = Severity::warning,
      .message = fmt::format("{}, but it is zero in every sample, while that output spans {:.3g} to {:.3g}",
                             pair_text(model, pairs), out.low, out.high),
      .help =
          "The ranges fit only the first step of a stream, and every later state would be clipped. Run the "
          "float model over real sequences, feed the state back, and save each step's inputs as a sample.",
      .location = {.tensor = model.tensor(pairs.front().input.tensor).origin},
  };
}

std::vector<Finding> check(const Subject& subject) {
  // With data, the float state is judged once its ranges are known.
  const bool is_judged_later = subject.wants_quantizing;
  return those_found({variables(subject.model), unequal_scales(subject.model),
                      is_judged_later ? std::nullopt : float_state(subject.model)});
}

std::vector<Finding> check_samples(const Subject& subject) {
  const std::optional<Finding> zeros = zero_state(subject);
  return those_found({zeros ? zeros : float_state(subject.model)});
}

}  // namespace

Rule state_rule() {
  return {
      .id = "state",
      .summary = "The model carries state from one run to the next",
      .page =
          {.detects =
               "Variables that change, and an input that an output of the same shape is likely to feed: one "
               "that reaches it past no weights, or is named as state. Both are notes. It is a "
               "warning if such an input is zero in every sample, or if in a quantized file the two "
               "differ in scale or zero point.",
           .hurts = "Ranges from a state of zeros fit only the first step. An application that copies an "
                    "int8 output to an input of another scale distorts the state at every step.",
           .example = "A streaming speech model that takes and returns its LSTM state.",
           .remedy = "Calibrate on sequences in order, with the state fed back. Convert between the two "
                     "scales, or keep the pair in float."},
      .messages = {variables_failure, "Op FlexVarHandleOp missing inputs."},
      .check = check,
  };
}

Rule state_samples_rule() {
  return {.id = "state", .stage = Stage::range, .check = check_samples};
}

}  // namespace tqlint
