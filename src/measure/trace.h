#pragma once

#include <vector>

#include "runtime/observer.h"
#include "runtime/program.h"
#include "runtime/scratch.h"

namespace tqlint {

/// Knows every value that a run has given its tensors. A tensor in a loop has one for each step. Those in the
/// entry's arena are not copied, and last only as long as the program was told to keep them.
class Trace final : public Observer {
 public:
  explicit Trace(const Program& program);

  /// Forgets the last run, and keeps its memory for the next.
  void clear();

  void on_tensor(Place tensor, const Value& value) override;

  /// Null if the tensor was not computed that often.
  const Value* find(Place tensor, size_t occurrence) const;

 private:
  PerTensor<std::vector<Value>> values_;
  PerTensor<char> is_in_arena_;
  std::vector<Place> recorded_;
  Scratch memory_;
};

}  // namespace tqlint
