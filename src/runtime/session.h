#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "runtime/frame.h"

namespace tqlint {

/// One thread's memory and state for running a program, which must outlive it.
class Session final : private Host {
 public:
  explicit Session(const Program& program) : program_(program) {}

  /// Runs the entry. State carries over from the last run. Returns views of the outputs, valid until the
  /// next one. Throws OperatorError.
  std::vector<Value> run(std::span<const Value> inputs, Observer& observer);
  std::vector<Value> run(std::span<const Value> inputs);

  /// Resets, unless the sample `continues` a recording, then runs. An OperatorError is marked with its index.
  std::vector<Value> run_sample(size_t sample, std::span<const Value> inputs, Observer& observer,
                                bool continues = false);

  /// The same in steps: `advance` runs the entry's operators before `end`, and `finish` the rest.
  void start_sample(size_t sample, std::span<const Value> inputs, Observer& observer, bool continues = false);
  void advance(size_t end);
  std::vector<Value> finish();

  /// In place of `start_sample`: goes on from operator `first` of the entry. `tensors` must hold all that the
  /// rest of the run reads of its inputs and of earlier operators.
  void resume_sample(size_t sample, size_t first, const std::map<int, Value>& tensors, Observer& observer);

  /// A view of a tensor of the entry that has been computed, and is an output or has yet to be read.
  const Value& value(int tensor) { return frame_of(program_.subgraph()).value(tensor); }

  /// Forgets all state: variable tensors, resource variables and which subgraphs have been called.
  void reset();

 private:
  std::byte* scratch(size_t bytes) override { return scratch_.take(bytes); }
  std::vector<Value> run_subgraph(int subgraph, std::span<const Value> inputs) override;
  int variable_id(const std::string& name) override;
  Value& variable(int id) override;
  bool first_call(int subgraph) override { return called_.insert(subgraph).second; }
  void show_internal(int tensor, std::span<const float> values) override;

  Frame& frame_of(int subgraph);
  void start(std::span<const Value> inputs, Observer& observer);

  const Program& program_;
  std::map<int, Frame> frames_;
  Scratch scratch_;
  std::map<std::string, int> variable_ids_;
  std::deque<Value> variables_;
  std::set<int> called_;

  // Of the run in progress.
  Observer* observer_ = nullptr;
  int running_subgraph_ = 0;
  std::optional<size_t> sample_;
};

}  // namespace tqlint
