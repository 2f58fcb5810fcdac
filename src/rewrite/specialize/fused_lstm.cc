#include "rewrite/specialize/fused_lstm.h"

#include "model/options.h"
#include "ops/recurrent/lstm_operands.h"

namespace tqlint {
namespace {

constexpr size_t operand_count = 24;
constexpr std::array gate_names{"input", "forget", "cell", "output"};

int add_state(StaticGraph& graph, const Shape& shape, std::string_view role) {
  Tensor state = graph.tensor(graph.add_like(TensorType::FLOAT32, shape, role));
  state.is_variable = true;
  return graph.add_tensor(std::move(state));
}

}  // namespace

int add_fused_lstm(StaticGraph& graph, const LstmCell& cell, int sequence) {
  const int steps = graph.tensor(sequence).shape[0];
  const int batch = graph.tensor(sequence).shape[1];
  const LstmInputs& at = one_way_lstm_inputs;

  // A batch of one comes first at no cost, which is how the converter writes it.
  schema::UnidirectionalSequenceLSTMOptionsT options;
  options.fused_activation_function = FusedActivation::TANH;
  options.time_major = batch > 1;
  const auto with_width = [&](int width) {
    return batch > 1 ? Shape{steps, batch, width} : Shape{1, steps, width};
  };

  std::vector<int> inputs(operand_count, absent);
  inputs[0] = graph.reshape(sequence, with_width(cell.features));
  for (const Gate gate : all_gates) {
    const auto constant = [&](const std::vector<float>& values, Shape shape, std::string_view part) {
      return graph.add_like(TensorType::FLOAT32, std::move(shape),
                            fmt::format("{}_{}", gate_names[gate], part), Bytes::of(values));
    };
    inputs[at.weights[gate]] = constant(cell.gates[gate].weights, {cell.units, cell.features}, "weights");
    inputs[at.recurrent[gate]] = constant(cell.gates[gate].recurrent, {cell.units, cell.units}, "recurrent");
    inputs[at.bias[gate]] = constant(cell.gates[gate].bias, {cell.units}, "bias");
  }
  inputs[at.output_state] = add_state(graph, {batch, cell.units}, "hidden_state");
  inputs[at.cell_state] = add_state(graph, {batch, cell.units}, "cell_state");

  const int output = graph.add_like(TensorType::FLOAT32, with_width(cell.units), "");
  Operator lstm = graph.make(OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM, std::move(inputs), {output});
  set_options(lstm, options);
  graph.emit(std::move(lstm));
  return graph.reshape(output, {steps, batch, cell.units});
}

}  // namespace tqlint
