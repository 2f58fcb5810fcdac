#include "board/spread.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "measure/outputs.h"
#include "measure/reals.h"
#include "ops/support/encoding.h"
#include "ops/table.h"

namespace tqlint {
namespace {

constexpr int perturbed_runs = 8;
constexpr double margin = 1.5;

/// Kernels that round in another way differ by a step, in about one result of so many.
constexpr size_t results_for_each_difference = 32;

/// Stands in for kernels that tqlint does not have, by moving the results of its own layers with weights, and
/// of its resizing.
class OtherKernels final : public Observer {
 public:
  explicit OtherKernels(const Model& model) : model_(model) {}

  void on_kernel(Place place, const Kernel& /*kernel*/, const Call& call) override {
    const Operator& op = model_.op(place);
    const auto is_quantized = [&](int tensor) {
      return tensor != absent && model_.tensor({place.subgraph, tensor}).is_quantized();
    };
    const bool sums_products = !definition_of(op).quantization.weights.empty() || is_a(op, Category::resize);
    if (!sums_products || std::ranges::none_of(op.inputs, is_quantized)) {
      return;
    }
    // A dynamic-range layer gives floats, from an input that each runtime quantizes in its own way.
    const Value& result = *call.outputs.front();
    std::vector<double> numbers = numbers_of(result);
    const bool is_float = result.type == TensorType::FLOAT32;
    const double step = is_float ? largest_magnitude(numbers) / 255 : 1;
    // A few runs must move each result of a small layer too.
    const size_t one_in = std::clamp<size_t>(numbers.size() / 2, 2, results_for_each_difference);
    for (double& number : numbers) {
      if (chance_() % one_in == 0) {
        number += chance_() % 2 == 0 ? step : -step;
        number = is_float ? number : bounds_of(result.type).clamp(static_cast<int32_t>(number));
      }
    }
    std::ranges::copy(value_of(numbers, result.type, result.shape).bytes(), result.data);
  }

 private:
  const Model& model_;
  std::mt19937 chance_;  // NOLINT(cert-msc51-cpp): the same inputs must give the same files.
};

}  // namespace

std::vector<Spread> spreads_between(const Model& model, const Entry& entry, const ValuesBySample& first,
                                    const ValuesBySample& second) {
  std::vector<Spread> spreads(entry.outputs.size());
  for (size_t port = 0; port < spreads.size(); ++port) {
    if (!holds_numbers(model.tensor(entry.outputs[port].tensor))) {
      continue;
    }
    Spread& spread = spreads[port];
    const double step = step_of(model, entry.outputs[port].tensor, numbers_of(first, port));
    for (size_t sample = 0; sample < first.size(); ++sample) {
      const std::vector<double> ours = numbers_of(first[sample][port]);
      const std::vector<double> theirs = numbers_of(second[sample][port]);
      spread.count += ours.size();
      if (ours.size() != theirs.size()) {
        spread.differing += ours.size();
        continue;
      }
      for (size_t i = 0; i < ours.size(); ++i) {
        const double steps = std::round(std::abs(ours[i] - theirs[i]) / step);
        spread.largest = std::max(spread.largest, steps);
        spread.differing += steps > 0 ? 1 : 0;
      }
    }
  }
  return spreads;
}

std::vector<double> tolerances_of(const Model& model, const TestVectors& vectors, const Simulator& simulator,
                                  const ValuesBySample& inputs, const ValuesBySample& outputs) {
  std::vector<ValuesBySample> others{Simulator(model, vectors, single_rounding).outputs_for(inputs)};
  OtherKernels kernels(model);
  for (int run = 0; run < perturbed_runs; ++run) {
    others.push_back(simulator.outputs_for(inputs, kernels));
  }

  std::vector<double> tolerances(vectors.entry.outputs.size());
  for (const ValuesBySample& other : others) {
    const std::vector<Spread> spreads = spreads_between(model, vectors.entry, outputs, other);
    for (size_t port = 0; port < spreads.size(); ++port) {
      const bool is_rounded = is_real_valued(model.tensor(vectors.entry.outputs[port].tensor));
      const double largest = spreads[port].largest;
      tolerances[port] = std::max(tolerances[port], is_rounded ? std::ceil(margin * largest) + 1 : largest);
    }
  }
  return tolerances;
}

}  // namespace tqlint
