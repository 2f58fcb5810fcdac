#include "optimize/tuning/stepper.h"

#include <algorithm>
#include <deque>

#include "runtime/session.h"

namespace tqlint {

Stepper::Stepper(const Model& model, int subgraph, const std::vector<std::vector<Value>>& inputs,
                 Rounding rounding, Workers workers)
    : model_(model),
      subgraph_(subgraph),
      rounding_(rounding),
      workers_(std::move(workers)),
      last_reader_(model.subgraphs[subgraph].tensors.size(), absent),
      alive_(inputs.size()) {
  const Subgraph& graph = model.subgraphs[subgraph];
  for (int op = 0; op < std::ssize(graph.operators); ++op) {
    for (const int input : graph.operators[op].inputs) {
      if (input != absent) {
        last_reader_[input] = op;
      }
    }
  }
  for (const int output : graph.outputs) {
    last_reader_[output] = static_cast<int>(graph.operators.size());
  }
  for (size_t sample = 0; sample < inputs.size(); ++sample) {
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      alive_[sample][graph.inputs[i]] = inputs[sample].at(i);
    }
  }
}

Model Stepper::slice_up_to(int end) const {
  Model slice = model_;
  Subgraph& graph = slice.subgraphs[subgraph_];
  graph.operators.erase(graph.operators.begin() + end, graph.operators.end());
  graph.operators.erase(graph.operators.begin(), graph.operators.begin() + next_);
  graph.inputs.clear();
  graph.outputs.clear();
  for (const auto& [tensor, value] : alive_.front()) {
    graph.inputs.push_back(tensor);
  }
  for (const Operator& op : graph.operators) {
    std::ranges::copy_if(op.outputs, std::back_inserter(graph.outputs),
                         [&](int output) { return last_reader_[output] >= end; });
  }
  return slice;
}

void Stepper::run_up_to(int op) {
  if (op <= next_) {
    return;
  }
  std::vector<Shape> shapes;
  for (const auto& [tensor, value] : alive_.front()) {
    shapes.push_back(value.shape);
  }
  const Program program(slice_up_to(op), subgraph_, shapes, rounding_);
  const std::vector<int>& written = program.model().subgraphs[subgraph_].outputs;
  std::deque<Session> sessions;
  for (int thread = 0; thread < workers_.threads; ++thread) {
    sessions.emplace_back(program);
  }
  for_each_in_order(workers_, "running layers", alive_.size(), [&](int thread, size_t sample) -> Merge {
    std::map<int, Value>& alive = alive_[sample];
    std::vector<Value> inputs;
    inputs.reserve(alive.size());
    for (const auto& [tensor, value] : alive) {
      inputs.push_back(value);
    }
    Observer nobody;
    const std::vector<Value> outputs = sessions[thread].run_sample(sample, inputs, nobody);
    for (size_t i = 0; i < outputs.size(); ++i) {
      alive[written[i]] = clone(outputs[i]);
    }
    std::erase_if(alive, [&](const auto& kept) { return last_reader_[kept.first] < op; });
    return [] {};
  });
  next_ = op;
}

bool can_step(const Subgraph& graph) {
  return std::ranges::none_of(graph.tensors, [](const Tensor& tensor) {
    return tensor.type == TensorType::RESOURCE || tensor.type == TensorType::VARIANT ||
           tensor.type == TensorType::STRING;
  });
}

}  // namespace tqlint
