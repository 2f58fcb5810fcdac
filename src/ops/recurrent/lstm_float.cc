#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>

#include "ops/recurrent/activation.h"
#include "ops/recurrent/linear.h"
#include "ops/recurrent/lstm_operands.h"
#include "ops/support/operands.h"

namespace tqlint {
namespace {

using Floats = std::span<float>;

struct GateWeights {
  Linear input;
  std::optional<Linear> aux;
  Linear recurrent;
  std::vector<float> peephole;  ///< Empty if there is none, and so for `norm`.
  std::vector<float> norm;
  std::vector<float> bias;
};

/// Each gate's values: for one step, or for every row of the sequence.
using Gates = std::array<Floats, all_gates.size()>;

void clip(Floats values, float limit) {
  if (limit > 0) {
    std::ranges::transform(values, values.begin(), [&](float x) { return std::clamp(x, -limit, limit); });
  }
}

void normalize(Floats values, const GateWeights& gate) {
  constexpr float epsilon = 1e-8F;
  const auto count = static_cast<float>(values.size());
  const float mean = std::accumulate(values.begin(), values.end(), 0.0F) / count;
  float squares = 0;
  for (const float value : values) {
    squares += (value - mean) * (value - mean);
  }
  const float inverse_deviation = 1 / std::sqrt(squares / count + epsilon);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = (values[i] - mean) * inverse_deviation * gate.norm[i] + gate.bias[i];
  }
}

GateWeights gate_weights(const Node& node, const Lstm& lstm, Gate gate) {
  const LstmInputs& at = lstm.inputs;
  GateWeights weights{.input = {node.input(at.weights[gate]), lstm.asymmetric_inputs},
                      .recurrent = {node.input(at.recurrent[gate]), lstm.asymmetric_inputs},
                      .peephole = reals_of(node, at.peephole[gate]),
                      .bias = reals_of(node, at.bias[gate])};
  if (node.has_input(at.norm[forget_gate])) {
    weights.norm = reals_of(node, at.norm[gate]);
  }
  if (lstm.pass.aux_data != absent) {
    weights.aux.emplace(node.input(at.aux_weights[gate]), lstm.asymmetric_inputs);
  }
  return weights;
}

class FloatLstm {
 public:
  FloatLstm(const Node& node, const Lstm& lstm, LstmSizes sizes)
      : lstm_(lstm),
        cells_(sizes.cells),
        outputs_(sizes.outputs),
        walk_(node, lstm.pass, outputs_),
        projection_bias_(reals_of(node, lstm.inputs.projection_bias)),
        cell_tensor_(node.op.inputs[lstm.inputs.cell_state]),
        intermediates_(node.op.intermediates) {
    for (const Gate gate : all_gates) {
      if (node.has_input(lstm.inputs.weights[gate])) {
        gates_[gate] = gate_weights(node, lstm, gate);
      }
    }
    if (node.has_input(lstm.inputs.projection)) {
      projection_.emplace(node.input(lstm.inputs.projection), lstm.asymmetric_inputs);
    }
    intermediates_.resize(lstm_intermediates, absent);
  }

  void run(const Call& call) const {
    Gates sums;
    for (const Gate gate : all_gates) {
      if (const auto& weights = gates_[gate]) {
        sums[gate] = input_sums(call, *weights);
      }
    }
    const Floats hidden = call.scratch<float>(cells_);
    for (size_t sequence = 0; sequence < walk_.batch(); ++sequence) {
      const Floats output =
          state_in<float>(call, lstm_.inputs.output_state).subspan(sequence * outputs_, outputs_);
      const Floats cell = state_in<float>(call, lstm_.inputs.cell_state).subspan(sequence * cells_, cells_);
      for (size_t step = 0; step < walk_.steps(); ++step) {
        const size_t row = walk_.row(sequence, step);
        const auto gate = [&](Gate which) {
          return finish_gate(call, which, sums[which], row, output, cell);
        };
        const Floats input = gate(input_gate);
        const Floats forget = gate(forget_gate);
        update_cell(call, input, forget, gate(cell_gate), cell);
        // The output gate's peephole sees the new cell state.
        update_output(call, gate(output_gate), cell, hidden, output);
        walk_.write(call, row, output);
      }
    }
  }

 private:
  /// The part of a gate that does not depend on the state, for all steps at once.
  Floats input_sums(const Call& call, const GateWeights& gate) const {
    const Floats sums = call.scratch<float>(walk_.rows() * cells_);
    fill_rows(sums, gate.norm.empty() ? gate.bias : std::span<const float>());
    gate.input.add_product(call.in<float>(lstm_.pass.data), sums);
    if (gate.aux) {
      gate.aux->add_product(call.in<float>(lstm_.pass.aux_data), sums);
    }
    return sums;
  }

  /// Turns one row of `sums` into the gate's values, and returns it: empty if the cell has no such gate.
  Floats finish_gate(const Call& call, Gate gate, Floats sums, size_t row, Floats output, Floats cell) const {
    const std::optional<GateWeights>& weights = gates_[gate];
    if (!weights) {
      return {};
    }
    const Floats values = sums.subspan(row * cells_, cells_);
    show_intermediate(call, gate, values);  // The int8 kernel saturates this part of the sum too.
    weights->recurrent.add_product(output, values);
    for (size_t i = 0; i < weights->peephole.size(); ++i) {
      values[i] += weights->peephole[i] * cell[i];
    }
    show_intermediate(call, gate, values);
    if (!weights->norm.empty()) {
      normalize(values, *weights);
    }
    if (gate == cell_gate) {
      apply_activation(lstm_.activation, values);
    } else {
      apply_logistic(values);
    }
    return values;
  }

  void update_cell(const Call& call, Floats input, Floats forget, Floats candidate, Floats cell) const {
    for (size_t i = 0; i < cells_; ++i) {
      const float admitted = input.empty() ? 1 - forget[i] : input[i];
      cell[i] = forget[i] * cell[i] + admitted * candidate[i];
    }
    clip(cell, lstm_.cell_clip);
    call.host.show_internal(cell_tensor_, cell);
  }

  void update_output(const Call& call, Floats gate, Floats cell, Floats hidden, Floats output) const {
    std::ranges::copy(cell, hidden.begin());
    apply_activation(lstm_.activation, hidden);
    std::ranges::transform(hidden, gate, hidden.begin(), std::multiplies());
    show_intermediate(call, hidden_intermediate, hidden);
    if (projection_) {
      fill_rows(output, projection_bias_);
      projection_->add_product(hidden, output);
      clip(output, lstm_.projection_clip);
    } else {
      std::ranges::copy(hidden, output.begin());
    }
  }

  void show_intermediate(const Call& call, size_t position, Floats values) const {
    if (intermediates_[position] != absent) {
      call.host.show_internal(intermediates_[position], values);
    }
  }

  Lstm lstm_;
  size_t cells_;
  size_t outputs_;
  Walk walk_;
  std::array<std::optional<GateWeights>, all_gates.size()> gates_;
  std::optional<Linear> projection_;
  std::vector<float> projection_bias_;
  int cell_tensor_;
  std::vector<int> intermediates_;
};

}  // namespace

Kernel prepare_float_lstm(const Node& node, const Lstm& lstm) {
  const std::array activations{lstm.pass.data, lstm.pass.aux_data, lstm.inputs.output_state,
                               lstm.inputs.cell_state};
  require_types(node, activations, TensorType::FLOAT32);
  if (node.output(lstm.pass.output).type != TensorType::FLOAT32) {
    unsupported_types(node);
  }
  const auto cell = std::make_shared<const FloatLstm>(node, lstm, check_lstm(node, lstm));
  return [cell](const Call& call) { cell->run(call); };
}

}  // namespace tqlint
