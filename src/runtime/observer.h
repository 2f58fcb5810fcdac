#pragma once

#include <span>

#include "ops/kernel.h"

namespace tqlint {

/// Watches a session run. What it is shown is valid only during the call, since memory is reused.
class Observer {
 public:
  virtual ~Observer() = default;

  /// A subgraph's input or an operator's output, each time that it gets a value.
  virtual void on_tensor(Place /*tensor*/, const Value& /*value*/) {}

  /// Values of a variable or an intermediate that exist only inside a kernel.
  virtual void on_internal(Place /*tensor*/, std::span<const float> /*values*/) {}

  /// A kernel has run, and its outputs have been shown. It may be run again on other operands of these
  /// shapes.
  virtual void on_kernel(Place /*op*/, const Kernel& /*kernel*/, const Call& /*call*/) {}
};

}  // namespace tqlint
