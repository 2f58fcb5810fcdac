#pragma once

#include <map>
#include <vector>

#include "base/parallel.h"
#include "model/value.h"
#include "target/rounding.h"

namespace tqlint {

/// Runs one subgraph on many samples side by side, a few operators at a time, so that a layer can be changed
/// once all its inputs have been seen and before anything depends on it. A copy is cheap, and can run ahead.
class Stepper {
 public:
  /// `inputs` is by sample. The model must outlive the stepper; its constants may change meanwhile.
  Stepper(const Model& model, int subgraph, const std::vector<std::vector<Value>>& inputs, Rounding rounding,
          Workers workers);

  /// Runs the operators before `op` that have not run yet. Throws Error.
  void run_up_to(int op);

  /// Of a tensor that has been computed, and that is an output or has yet to be read.
  const Value& value(size_t sample, int tensor) const { return alive_[sample].at(tensor); }

  size_t sample_count() const { return alive_.size(); }

 private:
  /// The model with only the next operators, up to `end`, in the subgraph.
  Model slice_up_to(int end) const;

  const Model& model_;
  int subgraph_;
  Rounding rounding_;
  Workers workers_;
  int next_ = 0;
  std::vector<int> last_reader_;             // By tensor.
  std::vector<std::map<int, Value>> alive_;  // By sample.
};

/// Whether all that the subgraph's operators hand each other is plain tensors, which a stepper can keep.
bool can_step(const Subgraph& graph);

}  // namespace tqlint
