#include <algorithm>
#include <vector>

#include "model/options.h"
#include "ops/definition.h"
#include "ops/recurrent/lstm_operands.h"
#include "ops/support/operands.h"

namespace tqlint {
namespace {

template <class Options>
Lstm lstm_of(const Options& options, const LstmInputs& inputs, const Pass& pass) {
  return {.inputs = inputs,
          .pass = pass,
          .activation = options.fused_activation_function,
          .cell_clip = options.cell_clip,
          .projection_clip = options.proj_clip,
          .asymmetric_inputs = options.asymmetric_quantize_inputs};
}

/// Of LSTM, which takes one step, or UNIDIRECTIONAL_SEQUENCE_LSTM.
Lstm one_way_lstm(const Operator& op) {
  if (op.code == OpCode::LSTM) {
    return lstm_of(options_of<schema::LSTMOptionsT>(op), one_way_lstm_inputs, {});
  }
  const auto& options = options_of<schema::UnidirectionalSequenceLSTMOptionsT>(op);
  return lstm_of(options, one_way_lstm_inputs, {.time_major = options.time_major});
}

/// An early form of LSTM with one weight matrix, which gives its state and its working memory as outputs.
bool is_basic(const Operator& op) {
  return op.code == OpCode::LSTM &&
         options_of<schema::LSTMOptionsT>(op).kernel_type == schema::LSTMKernelType::BASIC;
}

std::vector<Shape> basic_shapes(const Node& node) {
  require_rank(node.input(1), 2, "previous output");
  const Shape& state = node.input(1).shape;
  const int64_t cells = state.back();
  return {state, state, with_width(node, as_dimension(cells + node.input(0).shape.back())),
          with_width(node, as_dimension(std::ssize(all_gates) * cells))};
}

std::vector<Shape> one_way_shapes(const Node& node) {
  require_rank(node.input(0), node.op.code == OpCode::LSTM ? 2 : 3, "input");
  if (is_basic(node.op)) {
    return basic_shapes(node);
  }
  require(node.inputs.size() == 20 || node.inputs.size() == 24, "it has {} inputs, but must have 20 or 24",
          node.inputs.size());
  return {with_width(node, check_lstm(node, one_way_lstm(node.op)).outputs)};
}

Kernel prepare_one_way(const Node& node) {
  require<Unsupported>(!is_basic(node.op), "it is of the BASIC kernel type");
  const Lstm lstm = one_way_lstm(node.op);
  return node.input(0).type == TensorType::INT8 ? prepare_int8_lstm(node, lstm)
                                                : prepare_float_lstm(node, lstm);
}

constexpr int aux_data = 39;

constexpr LstmInputs with_aux_weights(LstmInputs inputs, int first) {
  inputs.aux_weights = {first, first + 1, first + 2, first + 3};
  return inputs;
}

constexpr LstmInputs forward_inputs = with_aux_weights(lstm_inputs(1, 35), 40);
constexpr LstmInputs backward_inputs = with_aux_weights(lstm_inputs(18, 37), 44);

Bidirectional bidirectional_of(const Node& node) {
  const auto& options = options_of<schema::BidirectionalSequenceLSTMOptionsT>(node.op);
  return {.aux_data = aux_data,
          .has_aux_weights = node.has_input(forward_inputs.aux_weights[forget_gate]),
          .time_major = options.time_major,
          .merge_outputs = options.merge_outputs};
}

std::array<Lstm, 2> two_way_lstms(const Node& node) {
  const auto& options = options_of<schema::BidirectionalSequenceLSTMOptionsT>(node.op);
  const auto [forward, backward] = passes_of(node, bidirectional_of(node));
  return {lstm_of(options, forward_inputs, forward), lstm_of(options, backward_inputs, backward)};
}

std::vector<Shape> two_way_shapes(const Node& node) {
  require(node.inputs.size() == 48, "it has {} inputs, but must have 48", node.inputs.size());
  const auto [forward, backward] = two_way_lstms(node);
  const int forward_width = check_lstm(node, forward).outputs;
  return shapes_of(node, bidirectional_of(node), forward_width, check_lstm(node, backward).outputs);
}

Kernel prepare_two_way(const Node& node) {
  const auto [forward, backward] = two_way_lstms(node);
  return one_after_another(prepare_float_lstm(node, forward), prepare_float_lstm(node, backward));
}

OpDefinition one_way(OpCode code) {
  return {.code = code,
          .shapes = one_way_shapes,
          .shape_inputs = parameters_of(one_way_lstm_inputs),
          .prepare = prepare_one_way,
          .dependence = Dependence::state};
}

OpDefinition two_way() {
  std::vector<int> parameters = parameters_of(forward_inputs);
  std::ranges::copy(parameters_of(backward_inputs), std::back_inserter(parameters));
  return {.code = OpCode::BIDIRECTIONAL_SEQUENCE_LSTM,
          .shapes = two_way_shapes,
          .shape_inputs = parameters,
          .prepare = prepare_two_way,
          .dependence = Dependence::state,
          .quantization = {.remark =
                               "The converter marks it, but LiteRT's kernel takes only float activations."}};
}

}  // namespace

// The weights count as shape inputs so that they are known when the kernel is prepared, which packs them.
std::vector<OpDefinition> lstm_ops() {
  return {one_way(OpCode::LSTM), one_way(OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM), two_way()};
}

}  // namespace tqlint
