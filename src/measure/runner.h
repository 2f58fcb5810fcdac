#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

#include "base/parallel.h"
#include "runtime/session.h"

namespace tqlint {

/// What a run has computed of one sample and has yet to read, by tensor.
using LiveTensors = std::map<int, Value>;

/// Runs of many samples that have all stopped before the same operator.
struct Checkpoint {
  size_t next = 0;
  std::vector<LiveTensors> samples;
};

/// One entry of a model with a session for each thread, which runs from any operator to any later one. Only
/// tensors pass a stop, and no state. The cost of a step does not depend on the size of the rest of the
/// model.
class Runner {
 public:
  /// The stops, each before the operator of that number, at which a tensor is live.
  struct Lifetime {
    size_t first = 1;
    size_t last = 0;

    bool contains(size_t stop) const { return first <= stop && stop <= last; }
  };

  /// This and all that runs throw OperatorError.
  Runner(Model model, int subgraph, std::span<const Shape> input_shapes, Rounding rounding, int threads,
         KernelCache* cache = nullptr);

  const Subgraph& graph() const { return program_.model().subgraphs[program_.subgraph()]; }
  const Schedule& schedule() const { return program_.schedule(program_.subgraph()); }

  /// By tensor. Constants, and what is worked out from them, are never live.
  std::span<const Lifetime> lifetimes() const { return lifetimes_; }

  /// Of the model's arithmetic, the share that comes before an operator.
  double share_before(size_t op) const { return arithmetic_[op] / arithmetic_.back(); }

  /// What is live before the first operator.
  LiveTensors start(std::span<const Value> inputs) const;

  /// Takes one sample from `first` to `end`.
  void advance(int thread, size_t sample, size_t first, size_t end, LiveTensors& live);

  /// Takes it to the outputs, which are valid until the thread's next run.
  std::vector<Value> finish(int thread, size_t sample, size_t first, const LiveTensors& live,
                            bool continues = false);

  /// Takes all samples to `end`.
  void advance(Checkpoint& checkpoint, size_t end);

  /// Passes over the next operator, whose one output is given for each sample.
  void skip(Checkpoint& checkpoint, std::vector<Value> outputs) const;

 private:
  Session& session_at(int thread, size_t sample, size_t first, const LiveTensors& live, bool continues);
  void drop_dead(size_t stop, LiveTensors& live) const;

  Program program_;
  std::deque<Session> sessions_;
  Observer idle_;
  std::vector<Lifetime> lifetimes_;
  std::vector<double> arithmetic_;  // Before each operator, and last of the whole.
};

}  // namespace tqlint
