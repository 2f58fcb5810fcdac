#pragma once

#include <map>
#include <optional>
#include <vector>

#include "measure/measurements.h"
#include "measure/trace.h"
#include "quantize/ranges.h"

namespace tqlint {

/// Reference kernels cannot divide by a sum of exponentials that is this large.
inline constexpr size_t softmax_sum_limit = 512;

/// Both errors of each tensor of a quantized model.
struct TensorErrors {
  Deviation accumulated;
  Deviation local;
  double largest_exp_sum = 0;
};

/// Those that are still to be measured of a tensor.
enum class WantedErrors : char { both, accumulated, none };

/// Watches one run of a quantized model and holds it against the float model's run on the same sample.
class LayerMeter final : public Observer {
 public:
  LayerMeter(const Model& quantized, const PerTensor<int>& partners, const Trace& trace,
             const std::map<Place, Range>& saturation, const PerTensor<WantedErrors>& wanted);

  void on_tensor(Place tensor, const Value& value) override;
  void on_kernel(Place op, const Kernel& kernel, const Call& call) override;

  PerTensor<TensorErrors> take_errors() { return std::move(errors_); }

 private:
  /// The float model's counterpart of the tensor's latest value, if it has one of that size.
  const Value* counterpart(Place tensor, const Value& value) const;

  /// What an input would be if all before it were exact; nothing where the run's own value already is that.
  std::optional<Value> ideal_input(Place tensor, const Value& value, Host& host) const;

  /// Nothing if an input has no partner, so that the layer's own error cannot be told from what it inherits.
  std::optional<std::vector<Value>> ideal_inputs(Place op, const Call& call) const;

  /// Whether the operator is one of several that stand for one of the float model, and has no partner. Its
  /// error counts towards the last of them.
  bool is_inner_step(Place op) const;

  /// Runs the kernel again on those, and adds its error.
  void measure_alone(Place op, const Kernel& kernel, const Call& call, std::span<const Value> ideal);

  /// Leaves out what was clipped beyond the tensor's saturation, since no later layer tells that apart.
  Deviation deviation(Place tensor, const Value& real, const Value& actual) const;

  const Model& model_;
  const PerTensor<int>& partners_;
  const Trace& trace_;
  const std::map<Place, Range>& saturation_;
  const PerTensor<WantedErrors>& wanted_;
  PerTensor<size_t> occurrences_;
  PerTensor<char> is_computed_;  // By a kernel, and so not worked out from constants.
  PerTensor<Deviation> latest_;
  std::map<Place, Value> inner_ideals_;  // What the inner steps of the current layer give on exact inputs.
  PerTensor<TensorErrors> errors_;
};

}  // namespace tqlint
