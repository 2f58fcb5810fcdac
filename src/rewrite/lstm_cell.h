#pragma once

#include <array>
#include <optional>
#include <vector>

#include "model/model.h"

namespace tqlint {

/// A loop's body that computes one step of a plain LSTM: sigmoid gates, tanh, no peepholes and no mask.
struct LstmCell {
  struct Gate {
    std::vector<float> weights;    ///< [units, features]
    std::vector<float> recurrent;  ///< [units, units]
    std::vector<float> bias;
  };

  // Positions among the loop's variables.
  size_t hidden = 0;
  size_t state = 0;
  size_t sequence = 0;

  int step_input = absent;  ///< The body's tensor that holds one item of the sequence.
  int units = 0;
  int features = 0;
  std::array<Gate, 4> gates;  ///< Input, forget, cell and output: the order of the builtin's operands.
};

std::optional<LstmCell> match_lstm_cell(const Subgraph& body);

}  // namespace tqlint
