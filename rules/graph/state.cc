#include <algorithm>
#include <array>
#include <functional>
#include <tuple>
#include <utility>

#include "base/shell.h"
#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "lint/trial_text.h"
#include "model/entry.h"
#include "model/links.h"
#include "model/variables.h"
#include "ops/table.h"
#include "rules/support/operators.h"

namespace tqlint::state_rule {
namespace {

constexpr std::string_view variables_failure =
    "VAR_HANDLE requires resource variables. Please create ResourceVariables and pass it to the interpreter.";

/// An output that the application is likely to feed back as an input.
struct Loop {
  Port input;
  Port output;
};

bool has_no_weights(const Operator& op) {
  return definition_of(op).quantization.weights.empty();
}

bool is_named_as_state(const Port& port) {
  return std::ranges::any_of(std::array{"state", "hidden", "cache"},
                             [&](const char* word) { return port.name.find(word) != std::string::npos; });
}

bool is_alike(const Tensor& input, const Tensor& output) {
  return input.shape == output.shape && input.type == output.type &&
         (input.type == TensorType::FLOAT32 || input.is_quantized());
}

/// Whether a WHILE takes the one and gives the other as the same loop variable.
bool is_one_loop_variable(const Operator& producer, const Port& input, const Port& output) {
  const auto position = std::ranges::find(producer.outputs, output.tensor.index) - producer.outputs.begin();
  return producer.code == OpCode::WHILE && producer.input(position) == input.tensor.index;
}

/// The ports of one entry, as they are paired.
struct Pairing {
  const Model& model;
  std::vector<int> producers;  ///< By tensor.
  std::vector<Port> inputs;    ///< These two are those that are left.
  std::vector<Port> outputs;
  std::vector<Loop> pairs;

  /// Gives each wanted input the earliest output that is like it and that it reaches. An LSTM's cell state
  /// also reaches the hidden state, but later.
  void pair(bool may_pass_weights, const std::function<bool(const Port&)>& is_wanted) {
    for (const Port& input : std::exchange(inputs, {})) {
      if (!is_wanted(input)) {
        inputs.push_back(input);
        continue;
      }
      const Subgraph& graph = model.subgraphs[input.tensor.subgraph];
      const std::vector<bool> reached =
          dependents_of(graph, input.tensor.index, may_pass_weights ? nullptr : has_no_weights);
      const auto fits = [&](const Port& output) {
        return reached[output.tensor.index] &&
               is_alike(model.tensor(input.tensor), model.tensor(output.tensor));
      };
      const auto best = std::ranges::min_element(outputs, {}, [&](const Port& output) {
        const int producer = producers[output.tensor.index];
        const bool is_looped =
            producer != absent && is_one_loop_variable(graph.operators[producer], input, output);
        return std::tuple(!fits(output), !is_looped, producer);
      });
      if (best != outputs.end() && fits(*best)) {
        pairs.push_back({input, *best});
        outputs.erase(best);
      } else {
        inputs.push_back(input);
      }
    }
  }

  /// An LSTM's hidden state goes through weights, but is like the cell state and changes it.
  bool is_hidden_state(const Port& input) const {
    const std::vector<bool> reached =
        dependents_of(model.subgraphs[input.tensor.subgraph], input.tensor.index);
    return std::ranges::any_of(pairs, [&](const Loop& cell) {
      return reached[cell.output.tensor.index] &&
             is_alike(model.tensor(input.tensor), model.tensor(cell.input.tensor));
    });
  }
};

/// A streaming model has an input and an output besides its state, and mostly carries the state past its
/// weights.
void add_pairs(const Model& model, const Entry& entry, std::vector<Loop>& pairs) {
  Pairing ports{model, links_of(model.subgraphs[entry.subgraph]).producer, entry.inputs, entry.outputs};
  ports.pair(false, [](const Port& /*input*/) { return true; });
  ports.pair(true, is_named_as_state);
  // Where the data is like the state too, they cannot be told apart.
  const auto is_hidden = [&](const Port& input) { return ports.is_hidden_state(input); };
  if (std::ranges::count_if(ports.inputs, is_hidden) <
      std::min(std::ssize(ports.inputs), std::ssize(ports.outputs))) {
    ports.pair(true, is_hidden);
  }
  if (ports.inputs.empty() || ports.outputs.empty()) {
    std::erase_if(ports.pairs, [](const Loop& pair) { return !is_named_as_state(pair.input); });
  }
  std::ranges::stable_sort(ports.pairs, {}, [&](const Loop& pair) {
    return std::ranges::find(entry.inputs, pair.input.tensor, &Port::tensor);
  });
  pairs.insert(pairs.end(), ports.pairs.begin(), ports.pairs.end());
}

std::vector<Loop> state_pairs(const Model& model) {
  std::vector<Loop> pairs;
  for (const Entry& entry : entries_of(model)) {
    add_pairs(model, entry, pairs);
  }
  return pairs;
}

std::string pair_text(const Model& model, std::span<const Loop> pairs) {
  const Loop& first = pairs.front();
  return fmt::format("input {} {}{} looks like state that output {} feeds back", in_quotes(first.input.name),
                     shape_text(model.tensor(first.input.tensor)), and_more(pairs.size(), "input"),
                     in_quotes(first.output.name));
}

/// Those that the user has not named with --state.
std::vector<Loop> open_loops(const Model& model, const Config& config) {
  std::vector<Loop> pairs = state_pairs(model);
  for (const Entry& entry : entries_of(model)) {
    std::erase_if(pairs, [&](const Loop& pair) {
      return pair.input.tensor.subgraph == entry.subgraph &&
             std::ranges::any_of(config.states, [&](const StatePair& given) {
               return names_port(given.input, model, entry, pair.input);
             });
    });
  }
  return pairs;
}

std::string state_help(std::span<const Loop> pairs) {
  std::vector<std::string> flags;
  for (const Loop& pair : pairs) {
    flags.push_back("--state " + for_shell(pair.output.name + "=" + pair.input.name));
  }
  return "To feed the state back during calibration, and give both ends one scale, give data only for the "
         "other inputs and pass:" +
         flags_as_code(flags);
}

std::optional<Finding> variables(const Model& model) {
  std::vector<Place> writes;
  for (const Entry& entry : entries_of(model)) {
    std::ranges::copy(variable_updates(model, entry.subgraph), std::back_inserter(writes));
  }
  std::vector<Place> reads = operators_where(
      model, [](const Subgraph&, const Operator& op) { return op.code == OpCode::READ_VARIABLE; });
  std::erase_if(reads,
                [unused = unused_variable_operators(model)](Place read) { return unused.contains(read); });
  if (reads.empty() || writes.empty()) {
    return std::nullopt;
  }
  return Finding{
      .severity = Severity::note,
      .message = "the model keeps state in variables, so a result can depend on the samples before it",
      .detail =
          fmt::format(". It has {} and {}", counted(reads.size(), "read"), counted(writes.size(), "write")),
      .help =
          "Give the samples as consecutive steps, with one file for each recording, because the variables "
          "carry over between them. On TFLite Micro, pass the interpreter a MicroResourceVariables with room "
          "for every variable.",
      .explains = {std::string(variables_failure)},
      .location = {.op = reads.front()},
  };
}

/// A fused LSTM or SVDF has its state in variable tensors. tqlint clears those for each sample, as the layer
/// that was trained did, but no runtime does.
std::optional<Finding> variable_tensors(const Model& model) {
  const std::vector<Place> layers = operators_where(model, [](const Subgraph& graph, const Operator& op) {
    return std::ranges::any_of(
        op.inputs, [&](int input) { return input != absent && graph.tensors[input].is_variable; });
  });
  if (layers.empty()) {
    return std::nullopt;
  }
  return Finding{
      .severity = Severity::warning,
      .message = fmt::format("{}{} keeps its state between calls", operator_text(model, layers.front()),
                             and_more(layers.size(), "layer")),
      .detail =
          ". tqlint resets it before each sample, so this report holds only if the application "
          "does too",
      .help =
          "Before each sequence, call reset_all_variables() in Python, resetVariableTensors() in Java, "
          "ResetVariableTensors() in C++ or Reset() on TFLite Micro. If the state should carry over, export "
          "it as an input and an output, and pass --state.",
      .location = {.op = layers.front()},
      .covers = layers,
  };
}

std::optional<Finding> unequal_scales(const Model& model) {
  std::vector<Loop> pairs = state_pairs(model);
  const auto affine_at = [&](const Port& port) {
    return affine_in(model.tensor(port.tensor)).value_or(Affine());
  };
  std::erase_if(pairs, [&](const Loop& pair) { return affine_at(pair.input) == affine_at(pair.output); });
  if (pairs.empty()) {
    return std::nullopt;
  }
  const Loop& first = pairs.front();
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

std::optional<Finding> float_state(const Imported& stage) {
  const Model& model = stage.model;
  std::vector<Loop> pairs = open_loops(model, stage.config);
  std::erase_if(pairs, [&](const Loop& pair) { return model.tensor(pair.input.tensor).is_quantized(); });
  if (pairs.empty()) {
    return std::nullopt;
  }
  return Finding{
      .severity = Severity::note,
      .message = pair_text(model, pairs),
      .detail = ". See --state",
      .help =
          "By default, tqlint reads each sample's state from the data, and the input and output get "
          "different scales. " +
          state_help(pairs),
      .location = {.tensor = pairs.front().input.tensor},
  };
}

std::optional<Finding> zero_state(const Calibrated& stage) {
  const Model& model = stage.prepared;
  std::vector<Loop> pairs = open_loops(model, stage.config);
  std::erase_if(pairs, [&](const Loop& pair) {
    const Range in = stage.ranges.tensors[pair.input.tensor];
    const Range out = stage.ranges.tensors[pair.output.tensor];
    return in.low != 0 || in.high != 0 || out.low >= out.high;
  });
  if (pairs.empty()) {
    return std::nullopt;
  }
  const Range out = stage.ranges.tensors[pairs.front().output.tensor];
  return Finding{
      .severity = Severity::warning,
      .message = fmt::format("{}, but it is zero in every sample, while that output spans {:.3g} to {:.3g}",
                             pair_text(model, pairs), out.low, out.high),
      .help = "The ranges fit only the first step of a stream, and every later state would be clipped. " +
              state_help(pairs),
      .location = {.tensor = model.tensor(pairs.front().input.tensor).origin},
  };
}

std::vector<Finding> check(const Imported& stage) {
  // With data, the float state is judged once its ranges are known.
  const bool is_judged_later = stage.wants_quantizing;
  return those_found({variables(stage.model), variable_tensors(stage.model), unequal_scales(stage.model),
                      is_judged_later ? std::nullopt : float_state(stage)});
}

/// The data may lack the state, and then there will be no ranges.
std::vector<Finding> check_unfit_data(const Sampled& stage) {
  return those_found({stage.fits() ? std::nullopt : float_state(stage)});
}

std::vector<Finding> check_samples(const Calibrated& stage) {
  const std::optional<Finding> zeros = zero_state(stage);
  return those_found({zeros ? zeros : float_state(stage)});
}

}  // namespace

Rule rule() {
  return {
      .id = "state",
      .summary = "The model carries state from one run to the next",
      .page = {.detects =
                   "A model with state:\n"
                   "\n"
                   "- Variables that change are a note.\n"
                   "- An input that seems to be fed by an output of the same shape is a note. It is a "
                   "warning if it is zero in every sample, or if a quantized file gives the two different "
                   "scales or zero points.\n"
                   "- A fused LSTM or SVDF is a warning, because the application must reset its state.",
               .hurts = "Ranges from a state of zeros fit only the first step. An application that copies an "
                        "int8 output to an input of another scale distorts the state at every step.",
               .example = "A streaming speech model that takes and returns its LSTM state.",
               .remedy = "Pass `--state OUTPUT=INPUT`, which runs each recording in order with its state fed "
                         "back and gives the pair one scale. On TFLite Micro, give the interpreter a "
                         "`MicroResourceVariables` with room for them all."},
      .messages = {variables_failure, "requires resource variables. Please create ResourceVariables",
                   "Op FlexVarHandleOp missing inputs.",
                   "Failed to allocate resource variable. Maximum resource variable count (2) reached.",
                   "Variable constant folding is failed.", "is a variable tensor with buffer",
                   "Input 0 of node <name> was passed float from <name> incompatible with expected resource.",
                   "'tf.AssignVariableOp' op is neither a custom op nor a flex op",
                   "'tf.ReadVariableOp' op is neither a custom op nor a flex op",
                   "'tf.VarHandleOp' op is neither a custom op nor a flex op",
                   "Cannot convert a Tensor of dtype resource to a NumPy array."},
      .checks = {Check{check}, Check{check_unfit_data}, Check{check_samples}},
  };
}

}  // namespace tqlint::state_rule
