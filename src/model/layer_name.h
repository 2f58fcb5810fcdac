#pragma once

#include <string>

#include "model/model.h"

namespace tqlint {

/// The layer that an operator came from, as its author knows it. Converters name a tensor after all the nodes
/// that they fused into it, so "model/relu/Relu;model/conv2d/BiasAdd;model/conv2d/Conv2D" gives
/// "model/conv2d".
std::string layer_name(const Subgraph& graph, const Operator& op);

/// The layer in one node's path: "model/conv1d/Conv1D/ExpandDims" gives "model/conv1d".
std::string layer_scope(std::string_view path);

}  // namespace tqlint
