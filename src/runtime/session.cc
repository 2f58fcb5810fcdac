#include "runtime/session.h"

#include <algorithm>
#include <utility>

#include "runtime/failure.h"

namespace tqlint {

std::vector<Value> Session::run(std::span<const Value> inputs, Observer& observer) {
  observer_ = &observer;
  return run_frame(program_.subgraph(), inputs);
}

std::vector<Value> Session::run(std::span<const Value> inputs) {
  static Observer nobody;
  return run(inputs, nobody);
}

std::vector<Value> Session::run_sample(size_t sample, std::span<const Value> inputs, Observer& observer,
                                       bool continues) {
  if (!continues) {
    reset();
  }
  try {
    return run(inputs, observer);
  } catch (OperatorError& error) {
    error.sample = sample;
    error.entry_subgraph = program_.subgraph();
    throw;
  }
}

void Session::reset() {
  for (auto& [subgraph, frame] : frames_) {
    frame.reset_variable_tensors();
  }
  std::ranges::fill(variables_, Value{});
  called_.clear();
}

std::vector<Value> Session::run_frame(int subgraph, std::span<const Value> inputs) {
  Frame& frame = frames_.try_emplace(subgraph, program_, subgraph).first->second;
  const int caller = std::exchange(running_subgraph_, subgraph);
  std::vector<Value> outputs = frame.run(inputs, *this, scratch_, *observer_);
  running_subgraph_ = caller;
  return outputs;
}

std::vector<Value> Session::run_subgraph(int subgraph, std::span<const Value> inputs) {
  std::vector<Value> outputs = run_frame(subgraph, inputs);
  for (Value& output : outputs) {
    output = clone(output);
  }
  return outputs;
}

int Session::variable_id(const std::string& name) {
  const auto [entry, is_new] = variable_ids_.try_emplace(name, static_cast<int>(variables_.size()));
  if (is_new) {
    variables_.emplace_back();
  }
  return entry->second;
}

Value& Session::variable(int id) {
  require<KernelFailure>(id >= 0 && id < std::ssize(variables_), "there is no variable with the id {}", id);
  return variables_[id];
}

void Session::show_internal(int tensor, std::span<const float> values) {
  observer_->on_internal({running_subgraph_, tensor}, values);
}

}  // namespace tqlint
