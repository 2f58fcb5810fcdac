#include "runtime/session.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/failure.h"

namespace tqlint {

namespace {

constexpr size_t all_operators = std::numeric_limits<size_t>::max();

}  // namespace

std::vector<Value> Session::run(std::span<const Value> inputs, Observer& observer) {
  sample_.reset();
  start(inputs, observer);
  return finish();
}

std::vector<Value> Session::run(std::span<const Value> inputs) {
  static Observer nobody;
  return run(inputs, nobody);
}

std::vector<Value> Session::run_sample(size_t sample, std::span<const Value> inputs, Observer& observer,
                                       bool continues) {
  start_sample(sample, inputs, observer, continues);
  return finish();
}

void Session::start_sample(size_t sample, std::span<const Value> inputs, Observer& observer, bool continues) {
  if (!continues) {
    reset();
  }
  sample_ = sample;
  start(inputs, observer);
}

void Session::resume_sample(size_t sample, size_t first, const std::map<int, Value>& tensors,
                            Observer& observer) {
  reset();
  sample_ = sample;
  observer_ = &observer;
  running_subgraph_ = program_.subgraph();
  frame_of(program_.subgraph()).resume(first, tensors);
}

void Session::start(std::span<const Value> inputs, Observer& observer) {
  observer_ = &observer;
  running_subgraph_ = program_.subgraph();
  frame_of(program_.subgraph()).start(inputs, observer);
}

void Session::advance(size_t end) {
  try {
    frame_of(program_.subgraph()).advance(end, *this, scratch_, *observer_);
  } catch (OperatorError& error) {
    if (sample_) {
      error.sample = sample_;
      error.entry_subgraph = program_.subgraph();
    }
    throw;
  }
}

std::vector<Value> Session::finish() {
  advance(all_operators);
  return frame_of(program_.subgraph()).outputs();
}

void Session::reset() {
  for (auto& [subgraph, frame] : frames_) {
    frame.reset_variable_tensors();
  }
  std::ranges::fill(variables_, Value{});
  called_.clear();
}

Frame& Session::frame_of(int subgraph) {
  return frames_.try_emplace(subgraph, program_, subgraph).first->second;
}

std::vector<Value> Session::run_subgraph(int subgraph, std::span<const Value> inputs) {
  Frame& frame = frame_of(subgraph);
  const int caller = std::exchange(running_subgraph_, subgraph);
  frame.start(inputs, *observer_);
  frame.advance(all_operators, *this, scratch_, *observer_);
  running_subgraph_ = caller;
  std::vector<Value> outputs = frame.outputs();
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
