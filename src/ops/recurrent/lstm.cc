#include <algorithm>
#include <vector>

#include "model/options.h"
#include "ops/definition.h"
#include "ops/recurrent/fixed_point.h"
#include "ops/recurrent/lstm_operands.h"
#include "ops/support/operands.h"

namespace tqlint::lstm_ops {
namespace {

template <class Options>
Lstm lstm_of(const Options& options, const LstmInputs& inputs, const RecurrentPass& pass) {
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

std::optional<std::string> int8_obstacle(const Subgraph& graph, const Operator& op,
                                         TensorType /*activations*/) {
  const LstmInputs& at = one_way_lstm_inputs;
  const auto shape_at = [&](int position) {
    return op.input(position) == absent ? Shape() : graph.tensors[op.input(position)].shape;
  };
  if (is_basic(op)) {
    return "it is of the BASIC kernel type, which has no int8 form";
  }
  if (one_way_lstm(op).activation != FusedActivation::TANH) {
    return "its activation is not tanh, which LiteRT's int8 kernel would apply regardless";
  }
  if (std::ranges::any_of(at.recurrent, [&](int position) { return shape_at(position).size() == 1; })) {
    return "its recurrent weights are diagonal, which LiteRT's int8 kernel does not take";
  }
  const Shape projection = shape_at(at.projection);
  if (op.input(at.peephole[forget_gate]) != absent && !projection.empty() &&
      projection.front() != projection.back()) {
    return std::string(misplaced_peephole);
  }
  return operand_obstacle(graph, op, parameters_of(at));
}

constexpr ScaleDemand symmetric{ScaleDemand::Kind::symmetric};
constexpr ScaleDemand as_output{ScaleDemand::Kind::as_output};

void describe_gate(Gate gate, bool has_norm, QuantizationTraits& traits) {
  const LstmInputs& at = one_way_lstm_inputs;
  // With layer norm, the bias is added after it.
  traits.weights.push_back({.weights = at.weights[gate], .bias = has_norm ? absent : at.bias[gate]});
  traits.weights.push_back({.weights = at.recurrent[gate], .data = at.output_state});
  if (at.peephole[gate] != absent) {
    traits.weights.push_back({.weights = at.peephole[gate], .data = at.cell_state, .bits = 16});
  }
  if (has_norm) {
    traits.weights.push_back({.weights = at.norm[gate],
                              .bias = at.bias[gate],
                              .bits = 16,
                              .data_scale = 1.0F / (1 << norm_fraction_bits)});
  }
  const ScaleDemand plain{ScaleDemand::Kind::power_of_two, -gate_fraction_bits, -gate_fraction_bits};
  traits.intermediates.push_back({static_cast<int>(gate), TensorType::INT16, has_norm ? symmetric : plain});
}

void describe_variant(const Operator& op, QuantizationTraits& traits) {
  const LstmInputs& at = one_way_lstm_inputs;
  for (const Gate gate : all_gates) {
    const bool has_norm = op.input(at.norm[forget_gate]) != absent && op.input(at.weights[gate]) != absent;
    describe_gate(gate, has_norm, traits);
  }
  traits.weights.push_back(
      {.weights = at.projection, .bias = at.projection_bias, .data_intermediate = hidden_intermediate});
  const ScaleDemand cell{ScaleDemand::Kind::power_of_two, -fraction_bits,
                         max_tanh_integer_bits - fraction_bits};
  traits.states = {{at.output_state, TensorType::INT8, as_output}, {at.cell_state, TensorType::INT16, cell}};

  // The kernel negates the zero point of what it projects, and clips the projection as if it had none.
  const bool projects = op.input(at.projection) != absent;
  traits.intermediates.push_back({hidden_intermediate, TensorType::INT8, projects ? symmetric : as_output});
  if (projects && one_way_lstm(op).projection_clip > 0) {
    traits.output = symmetric;
  }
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
          .dependence = Dependence::state,
          .quantization = {.form = IntegerForm::rescales,
                           .obstacle = int8_obstacle,
                           .remark = "The converter writes a 16x8 form as version 5, which LiteRT does not "
                                     "load. With no fused activation, LiteRT's float kernel reads memory "
                                     "that it has not set; tqlint applies the identity.",
                           .refine = describe_variant}};
}

OpDefinition two_way() {
  std::vector<int> parameters = parameters_of(forward_inputs);
  std::ranges::copy(parameters_of(backward_inputs), std::back_inserter(parameters));
  return {.code = OpCode::BIDIRECTIONAL_SEQUENCE_LSTM,
          .shapes = two_way_shapes,
          .shape_inputs = parameters,
          .prepare = prepare_two_way,
          .dependence = Dependence::state,
          .quantization = {.remark = "The converter marks it, but LiteRT's kernel takes only float "
                                     "activations. With merged outputs and the batch first, it misplaces the "
                                     "state of every sequence but the first; tqlint does not."}};
}

}  // namespace

// The weights count as shape inputs so that they are known when the kernel is prepared, which packs them.
std::vector<OpDefinition> definitions() {
  return {one_way(OpCode::LSTM), one_way(OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM), two_way()};
}

}  // namespace tqlint::lstm_ops
