#pragma once

#include "rewrite/lstm_cell.h"
#include "rewrite/specialize/static_graph.h"

namespace tqlint {

/// Adds a UNIDIRECTIONAL_SEQUENCE_LSTM that runs the cell from a state of zeros over `sequence`, which is
/// [steps, batch, features]. Returns the hidden state after each step, as [steps, batch, units].
int add_fused_lstm(StaticGraph& graph, const LstmCell& cell, int sequence);

}  // namespace tqlint
