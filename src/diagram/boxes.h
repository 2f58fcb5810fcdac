#pragma once

#include <string>
#include <vector>

#include "model/model.h"

namespace tqlint::diagram {

/// One layer of the author's model that the converter spelled as several operators.
struct LayerBox {
  std::string layer;
  std::string kind;  ///< "Conv1D, dilation 2", "GRU, unrolled over 20 steps".
  int subgraph = 0;
  std::vector<int> operators;  ///< In execution order. No operator is in two boxes.
  size_t first_step = 0;       ///< How many of them make the first step, if the layer is an unrolled one.

  bool is_unrolled() const { return first_step > 0; }
};

std::vector<LayerBox> find_layer_boxes(const Model& model);

/// What each subgraph is: "subgraph 2: body of the GRU loop model/gru".
std::vector<std::string> subgraph_titles(const Model& model);

}  // namespace tqlint::diagram
