#include "ops/recurrent/lstm_operands.h"

#include <algorithm>

#include "ops/support/operands.h"

namespace tqlint {
namespace {

void check_gate(const Node& node, const Lstm& lstm, Gate gate, LstmSizes sizes) {
  const LstmInputs& at = lstm.inputs;
  const int features = node.input(lstm.pass.data).shape.back();
  require_shape(node, at.weights[gate], {sizes.cells, features}, "gate weights");
  require_shape(node, at.bias[gate], {sizes.cells}, "gate bias");

  const bool is_diagonal = node.input(at.recurrent[gate]).rank() == 1 && sizes.cells == sizes.outputs;
  require_shape(node, at.recurrent[gate],
                is_diagonal ? Shape{sizes.cells} : Shape{sizes.cells, sizes.outputs}, "recurrent weights");

  const bool has_peephole =
      std::ranges::any_of(at.peephole, [&](int input) { return node.has_input(input); });
  if (has_peephole && gate != cell_gate) {
    require_shape(node, at.peephole[gate], {sizes.cells}, "peephole weights");
  }
  if (node.has_input(at.norm[forget_gate])) {
    require_shape(node, at.norm[gate], {sizes.cells}, "layer norm weights");
  }
  if (lstm.pass.aux_data != absent) {
    const int aux_features = node.input(lstm.pass.aux_data).shape.back();
    require_shape(node, at.aux_weights[gate], {sizes.cells, aux_features}, "auxiliary weights");
  }
}

void check_projection(const Node& node, const LstmInputs& at, LstmSizes sizes) {
  if (node.has_input(at.projection)) {
    require_shape(node, at.projection, {sizes.outputs, sizes.cells}, "projection weights");
  } else {
    require(!node.has_input(at.projection_bias), "it has a projection bias, but no projection weights");
  }
  if (node.has_input(at.projection_bias)) {
    require_shape(node, at.projection_bias, {sizes.outputs}, "projection bias");
  }
  require(node.has_input(at.projection) || sizes.outputs == sizes.cells,
          "it has {} cells and {} outputs, but no projection from the one to the other", sizes.cells,
          sizes.outputs);
}

}  // namespace

std::vector<int> parameters_of(const LstmInputs& inputs) {
  std::vector<int> positions{inputs.projection, inputs.projection_bias};
  for (const LstmInputs::PerGate& kind :
       {inputs.weights, inputs.recurrent, inputs.peephole, inputs.bias, inputs.norm, inputs.aux_weights}) {
    std::ranges::remove_copy(kind, std::back_inserter(positions), absent);
  }
  return positions;
}

LstmSizes check_lstm(const Node& node, const Lstm& lstm) {
  const LstmInputs& at = lstm.inputs;
  require(lstm.cell_clip >= 0 && lstm.projection_clip >= 0,
          "its clips are {} and {}, but must not be negative", lstm.cell_clip, lstm.projection_clip);
  const Operand& weights = node.input(at.weights[output_gate]);
  const Operand& recurrent = node.input(at.recurrent[output_gate]);
  require_rank(weights, 2, "output gate's weight matrix");
  if (recurrent.rank() != 1) {
    require_rank(recurrent, 2, "output gate's recurrent matrix");
  }
  const LstmSizes sizes{.cells = weights.shape.front(), .outputs = recurrent.shape.back()};

  for (const Gate gate : all_gates) {
    if (gate != input_gate || node.has_input(at.weights[gate])) {
      check_gate(node, lstm, gate, sizes);
    } else {
      require(!node.has_input(at.recurrent[gate]) && !node.has_input(at.bias[gate]),
              "the input gate has no weights (CIFG), so it must have no recurrent weights or bias either");
    }
  }
  check_projection(node, at, sizes);
  const int batch = batch_of(node, lstm.pass);
  require_state(node, at.output_state, batch, sizes.outputs, "output state");
  require_state(node, at.cell_state, batch, sizes.cells, "cell state");
  return sizes;
}

}  // namespace tqlint
