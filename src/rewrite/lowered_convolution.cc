#include "rewrite/lowered_convolution.h"

#include <algorithm>
#include <initializer_list>

#include "model/links.h"

namespace tqlint {
namespace {

/// Steps from operator to operator along the first input and the only output.
class Walk {
 public:
  explicit Walk(const Subgraph& graph) : graph_(graph), links_(links_of(graph)) {}

  /// The operator that feeds `op`, if it is one of `codes`; else `absent`.
  int before(int op, std::initializer_list<OpCode> codes) const {
    const int input = graph_.operators[op].input(0);
    return input == absent ? absent : if_one_of(links_.producer[input], codes);
  }

  /// The operator that alone reads `op`, if it is one of `codes`; else `absent`.
  int after(int op, std::initializer_list<OpCode> codes) const {
    const std::vector<int>& outputs = graph_.operators[op].outputs;
    if (outputs.size() != 1 || links_.consumers[outputs.front()].size() != 1) {
      return absent;
    }
    return if_one_of(links_.consumers[outputs.front()].front(), codes);
  }

 private:
  int if_one_of(int op, std::initializer_list<OpCode> codes) const {
    return op != absent && std::ranges::count(codes, graph_.operators[op].code) > 0 ? op : absent;
  }

  const Subgraph& graph_;
  Links links_;
};

/// Whether a reshape gives a [batch, time, channels] tensor the height of 1 that a 2-D convolution needs.
bool adds_height(const Subgraph& graph, const Operator& op) {
  if (op.input(0) == absent || op.outputs.empty()) {
    return false;
  }
  const Shape& from = graph.tensors[op.input(0)].shape;
  const Shape& to = graph.tensors[op.outputs.front()].shape;
  return from.size() == 3 && to.size() == 4 && to[1] == 1 && to[3] == from[2];
}

std::vector<int> block_of(const Subgraph& graph, const Operator& space_to_batch) {
  const int index = space_to_batch.input(1);
  if (index == absent || graph.tensors[index].type != TensorType::INT32) {
    return {};
  }
  const std::span<const int32_t> block = graph.tensors[index].data.as<int32_t>();
  return {block.begin(), block.end()};
}

LoweredConvolution match(const Subgraph& graph, const Walk& walk, Place convolution) {
  LoweredConvolution found{.convolution = convolution, .operators = {convolution.index}};
  const auto wrap = [&](int first, int last) {
    found.operators.insert(found.operators.begin(), first);
    if (last != absent) {
      found.operators.push_back(last);
    }
  };

  // The closing reshape is missing where it was merged with a Flatten, or moved behind a pooling layer.
  const int expand = walk.before(convolution.index, {OpCode::EXPAND_DIMS, OpCode::RESHAPE});
  if (expand != absent && adds_height(graph, graph.operators[expand])) {
    found.is_1d = true;
    wrap(expand, walk.after(convolution.index, {OpCode::RESHAPE, OpCode::SQUEEZE}));
  }
  const int spread = walk.before(found.operators.front(), {OpCode::SPACE_TO_BATCH_ND});
  const int gather = walk.after(found.operators.back(), {OpCode::BATCH_TO_SPACE_ND});
  if (spread != absent && gather != absent) {
    found.is_dilated = true;
    found.dilation = block_of(graph, graph.operators[spread]);
    wrap(spread, gather);
  }
  return found;
}

}  // namespace

std::vector<LoweredConvolution> find_lowered_convolutions(const Model& model) {
  std::vector<LoweredConvolution> lowered;
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    const Subgraph& graph = model.subgraphs[subgraph];
    const Walk walk(graph);
    for (int index = 0; index < std::ssize(graph.operators); ++index) {
      const OpCode code = graph.operators[index].code;
      if (code != OpCode::CONV_2D && code != OpCode::DEPTHWISE_CONV_2D) {
        continue;
      }
      LoweredConvolution found = match(graph, walk, {subgraph, index});
      if (found.is_1d || found.is_dilated) {
        lowered.push_back(std::move(found));
      }
    }
  }
  return lowered;
}

}  // namespace tqlint
