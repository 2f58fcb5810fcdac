#pragma once

#include <span>
#include <vector>

#include "runtime/observer.h"
#include "runtime/program.h"
#include "runtime/scratch.h"

namespace tqlint {

/// The tensors of one subgraph in one session, and the running of its operators on them.
class Frame {
 public:
  Frame(const Program& program, int subgraph);

  /// Returns views of the outputs, valid until the next run. `scratch` is what `host` hands out.
  std::vector<Value> run(std::span<const Value> inputs, Host& host, Scratch& scratch, Observer& observer);

  void reset_variable_tensors();

 private:
  /// An operator's operands, and for a late step the kernel with the inputs that it was prepared for.
  struct Binding {
    std::vector<const Value*> inputs;
    std::vector<Value*> outputs;
    Kernel late_kernel;
    std::vector<Value> prepared_for;
  };

  void bind_inputs(std::span<const Value> inputs);
  void run_step(Place place, Host& host, Observer& observer);
  bool is_prepared(const Operator& op, const Binding& binding) const;
  void prepare_late(Place place, Binding& binding);

  const Program& program_;
  int subgraph_;
  const Subgraph& graph_;
  const Schedule& schedule_;
  Block arena_;
  std::vector<Value> values_;  // By tensor index.
  std::vector<Binding> bindings_;
};

/// Gives a variable tensor the value that LiteRT's reset does: its zero point if int8, else zero bytes.
void reset_variable(const Tensor& tensor, const Value& value);

}  // namespace tqlint
