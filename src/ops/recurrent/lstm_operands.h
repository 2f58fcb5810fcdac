#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

#include "ops/recurrent/pass.h"
#include "ops/support/fused_activation.h"

namespace tqlint {

/// The gates, in the order of an LSTM's inputs and of its first four intermediates.
enum Gate : size_t { input_gate, forget_gate, cell_gate, output_gate };
inline constexpr std::array all_gates{input_gate, forget_gate, cell_gate, output_gate};

/// The last intermediate: the gated cell state, before any projection.
inline constexpr size_t hidden_intermediate = 4;
inline constexpr size_t lstm_intermediates = 5;

/// Where one LSTM cell's operands are among an operator's inputs.
struct LstmInputs {
  using PerGate = std::array<int, all_gates.size()>;

  PerGate weights;  ///< With none for the input gate, that gate is one minus the forget gate (CIFG).
  PerGate recurrent;
  PerGate peephole;
  PerGate bias;
  PerGate norm{absent, absent, absent, absent};
  PerGate aux_weights{absent, absent, absent, absent};
  int projection;
  int projection_bias;
  int output_state;
  int cell_state;
};

/// A cell whose weights and biases start at `first`, and whose two states start at `states`.
constexpr LstmInputs lstm_inputs(int first, int states) {
  return {.weights = {first, first + 1, first + 2, first + 3},
          .recurrent = {first + 4, first + 5, first + 6, first + 7},
          .peephole = {first + 8, first + 9, absent, first + 10},
          .bias = {first + 11, first + 12, first + 13, first + 14},
          .projection = first + 15,
          .projection_bias = first + 16,
          .output_state = states,
          .cell_state = states + 1};
}

/// Of LSTM and UNIDIRECTIONAL_SEQUENCE_LSTM.
inline constexpr LstmInputs one_way_lstm_inputs = [] {
  LstmInputs inputs = lstm_inputs(1, 18);
  inputs.norm = {20, 21, 22, 23};
  return inputs;
}();

/// The positions of all the weights and biases.
std::vector<int> parameters_of(const LstmInputs& inputs);

/// One pass of an LSTM cell, whichever operator holds it.
struct Lstm {
  LstmInputs inputs;
  RecurrentPass pass;
  FusedActivation activation;
  float cell_clip;  ///< Zero for none.
  float projection_clip;
  bool asymmetric_inputs;  ///< How a hybrid kernel quantizes its activations.
};

struct LstmSizes {
  int cells;
  int outputs;
};

/// Checks the shapes of the cell's operands, and that those of each variant are all there or all left out.
LstmSizes check_lstm(const Node& node, const Lstm& lstm);

/// Float activations, with float or 8-bit weights.
Kernel prepare_float_lstm(const Node& node, const Lstm& lstm);

inline constexpr std::string_view misplaced_peephole =
    "LiteRT's int8 kernel misplaces peephole weights where a projection changes the width";

/// int8 activations and weights, with 16-bit gates and cell state.
Kernel prepare_int8_lstm(const Node& node, const Lstm& lstm);

}  // namespace tqlint
