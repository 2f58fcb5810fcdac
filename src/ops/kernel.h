#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "model/value.h"

namespace tqlint {

/// What the runtime does for a running kernel. Each thread has its own.
class Host {
 public:
  virtual ~Host() = default;

  /// Aligned working memory with no set contents, valid until the kernel returns or runs a subgraph.
  /// Each call gives a separate block.
  virtual std::byte* scratch(size_t bytes) = 0;

  /// Runs a subgraph and returns outputs that own their elements.
  virtual std::vector<Value> run_subgraph(int subgraph, std::span<const Value> inputs) = 0;

  /// The id of the resource variable with this name, and its value: null data until first assigned.
  /// Variables last until the session is reset, which happens before each sample.
  virtual int variable_id(const std::string& name) = 0;
  virtual Value& variable(int id) = 0;

  /// True the first time it is asked about a subgraph since the session was reset.
  virtual bool first_call(int subgraph) = 0;

  /// Shows calibration values that exist only inside the kernel, such as an LSTM's cell state at each
  /// step, as those of `tensor`: one of the operator's variable inputs or intermediates.
  virtual void show_internal(int tensor, std::span<const float> values) = 0;
};

/// One run of a kernel. Operands have the types and shapes that the kernel was prepared for. Outputs never
/// overlap inputs and start with no set contents. Only inputs that are variable tensors may be written to.
struct Call {
  std::span<const Value* const> inputs;  ///< Null for an optional input that is left out.
  std::span<Value* const> outputs;
  Host& host;

  template <class T>
  std::span<const T> in(size_t position) const {
    return inputs[position]->as<const T>();
  }
  template <class T>
  std::span<T> out(size_t position = 0) const {
    return outputs[position]->as<T>();
  }
  template <class T>
  std::span<T> scratch(size_t count) const {
    return {reinterpret_cast<T*>(host.scratch(count * sizeof(T))), count};
  }
};

/// Arithmetic alone: whatever could be checked or worked out earlier was. Threads share one kernel.
using Kernel = std::function<void(const Call&)>;

}  // namespace tqlint
