#include "rewrite/stretch.h"

#include <algorithm>
#include <map>
#include <set>

#include "model/edit.h"
#include "model/links.h"

namespace tqlint {

std::vector<OperatorStretch> stretches_to(const GraphView& view, int last,
                                          const std::function<bool(int op)>& belongs) {
  constexpr size_t most_operators = 32;
  const std::vector<Tensor>& tensors = view.graph().tensors;
  std::vector<OperatorStretch> found;
  std::vector<int> operators;
  std::set<std::pair<int, int>> read;  // The tensors that come from outside, each after its producer.
  // A model of its own has no subgraphs to call.
  const auto may_join = [&](int op) {
    return view.output(op) != absent && called_subgraphs(view.op(op)).empty() && belongs(op);
  };
  for (int op = last; operators.size() < most_operators && may_join(op);) {
    operators.insert(operators.begin(), op);
    read.erase({op, view.output(op)});
    for (const int input : view.op(op).inputs) {
      if (input != absent && !tensors[input].is_constant()) {
        read.emplace(view.producer(input), input);
      }
    }
    if (read.size() == 1 && tensors[read.begin()->second].type == TensorType::FLOAT32) {
      found.insert(found.begin(), {read.begin()->second, operators});
    }
    op = read.empty() || read.rbegin()->first >= op ? absent : read.rbegin()->first;
  }
  return found;
}

Model model_of(const Subgraph& graph, const OperatorStretch& stretch) {
  Subgraph own;
  std::map<int, int> copies{{absent, absent}};
  const auto copy_of = [&](int tensor) {
    return copies.contains(tensor) ? copies[tensor] : copies[tensor] = add_tensor(own, graph.tensors[tensor]);
  };
  own.inputs = {copy_of(stretch.source)};
  for (const int index : stretch.operators) {
    Operator& op = own.operators.emplace_back(graph.operators[index]);
    std::ranges::transform(op.inputs, op.inputs.begin(), copy_of);
    std::ranges::transform(op.outputs, op.outputs.begin(), copy_of);
    op.intermediates.clear();
    own.outputs = op.outputs;
  }
  return {.subgraphs = {std::move(own)}};
}

Probe::Probe(Model model, const Shape& shape)
    : input_(make_value(TensorType::FLOAT32, shape)),
      program_(std::move(model), 0, std::span(&shape, 1), litert_reference_rounding) {}

std::vector<Value> Probe::values_for(std::span<const float> input) {
  std::ranges::copy(input, input_.as<float>().begin());
  return session_.run(std::span(&input_, 1));
}

std::vector<std::span<const float>> Probe::run(std::span<const float> input) {
  std::vector<std::span<const float>> outputs;
  for (const Value& output : values_for(input)) {
    outputs.emplace_back(output.as<const float>().data(), output.bytes().size() / sizeof(float));
  }
  return outputs;
}

}  // namespace tqlint
