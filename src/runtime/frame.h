#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "runtime/observer.h"
#include "runtime/program.h"
#include "runtime/scratch.h"

namespace tqlint {

/// The tensors of one subgraph in one session, and the running of its operators on them.
class Frame {
 public:
  Frame(const Program& program, int subgraph);

  /// Begins a run.
  void start(std::span<const Value> inputs, Observer& observer);

  /// Takes up a run at operator `first`, with the tensors that the operators before it left for the rest.
  void resume(size_t first, const std::map<int, Value>& tensors);

  /// Runs those operators before `end` that have not run yet. `scratch` is what `host` hands out.
  void advance(size_t end, Host& host, Scratch& scratch, Observer& observer);

  /// Views, valid until the next run.
  std::vector<Value> outputs() const;

  const Value& value(int tensor) const { return values_[tensor]; }

  void reset_variable_tensors();

 private:
  /// An operator's operands, and for a late step the kernel with the inputs that it was prepared for.
  struct Binding {
    std::vector<const Value*> inputs;
    std::vector<Value*> outputs;
    Kernel late_kernel;
    std::vector<Value> prepared_for;
  };

  void restore_displaced();
  void bind_inputs(std::span<const Value> inputs);
  void run_step(Place place, Host& host, Observer& observer);
  bool is_prepared(const Operator& op, const Binding& binding) const;
  void prepare_late(Place place, Binding& binding);

  const Program& program_;
  int subgraph_;
  const Subgraph& graph_;
  const Schedule& schedule_;
  simd::AlignedBytes arena_;
  std::vector<Value> values_;  // By tensor index.
  std::vector<Binding> bindings_;
  std::vector<int> variables_;
  std::vector<std::pair<int, Value>> displaced_;  // What `resume` took out of `values_`.
  size_t next_ = 0;                               // The first operator that has not run.
};

/// Gives a variable tensor the value that LiteRT's reset does: its zero point if int8, else zero bytes.
void reset_variable(const Tensor& tensor, const Value& value);

}  // namespace tqlint
