#pragma once

#include <vector>

#include "runtime/observer.h"
#include "runtime/scratch.h"

namespace tqlint {

/// Keeps every value that a run gives its tensors. A tensor in a loop has one for each step.
class Trace final : public Observer {
 public:
  explicit Trace(const Model& model) : values_(model) {}

  /// Forgets the last run, and keeps its memory for the next.
  void clear();

  void on_tensor(Place tensor, const Value& value) override;

  /// Null if the tensor was not computed that often.
  const Value* find(Place tensor, size_t occurrence) const;

 private:
  PerTensor<std::vector<Value>> values_;
  std::vector<Place> recorded_;
  Scratch memory_;
};

}  // namespace tqlint
