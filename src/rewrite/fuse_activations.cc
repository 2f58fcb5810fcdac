#include "rewrite/fuse_activations.h"

#include "model/options.h"
#include "rewrite/graph_view.h"

namespace tqlint {
namespace {

using Activation = schema::ActivationFunctionType;

Activation activation_done_by(OpCode code) {
  if (code == OpCode::RELU) {
    return Activation::RELU;
  }
  return code == OpCode::RELU6 ? Activation::RELU6 : Activation::RELU_N1_TO_1;
}

template <class Options>
bool fuse_into(Operator& op, Activation activation) {
  Options options = options_of<Options>(op);
  if (options.fused_activation_function != Activation::NONE) {
    return false;
  }
  options.fused_activation_function = activation;
  set_options(op, options);
  return true;
}

/// Only into operators that take an activation in every runtime and on every accelerator.
bool fuse(Operator& op, Activation activation) {
  switch (op.code) {
    case OpCode::ADD:
      return fuse_into<schema::AddOptionsT>(op, activation);
    case OpCode::SUB:
      return fuse_into<schema::SubOptionsT>(op, activation);
    case OpCode::MUL:
      return fuse_into<schema::MulOptionsT>(op, activation);
    case OpCode::CONV_2D:
      return fuse_into<schema::Conv2DOptionsT>(op, activation);
    case OpCode::DEPTHWISE_CONV_2D:
      return fuse_into<schema::DepthwiseConv2DOptionsT>(op, activation);
    case OpCode::FULLY_CONNECTED:
      return fuse_into<schema::FullyConnectedOptionsT>(op, activation);
    default:
      return false;
  }
}

}  // namespace

size_t fuse_activations(Model& model) {
  size_t count = 0;
  for (Subgraph& graph : model.subgraphs) {
    const GraphView view(graph);
    std::vector<bool> is_fused(graph.operators.size());
    std::vector<Operator> kept;
    for (int index = 0; index < view.size(); ++index) {
      if (is_fused[index]) {
        continue;
      }
      Operator& op = kept.emplace_back(view.op(index));
      const int next =
          view.sole_reader(view.output(index), {OpCode::RELU, OpCode::RELU6, OpCode::RELU_N1_TO_1});
      const bool is_float =
          view.output(next) != absent && graph.tensors[view.output(next)].type == TensorType::FLOAT32;
      if (is_float && fuse(op, activation_done_by(view.op(next).code))) {
        op.outputs = view.op(next).outputs;
        is_fused[next] = true;
        ++count;
      }
    }
    graph.operators = std::move(kept);
  }
  return count;
}

}  // namespace tqlint
