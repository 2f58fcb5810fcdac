#include "board/spread.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "measure/outputs.h"
#include "measure/reals.h"
#include "ops/support/encoding.h"

namespace tqlint {
namespace {

constexpr int perturbed_runs = 3;
constexpr double margin = 1.5;

/// Each real number goes a step up or down, or stays.
Value perturbed(const Model& model, Place port, const Value& value, std::minstd_rand& chance) {
  if (!is_real_valued(model.tensor(port))) {
    return value;
  }
  std::vector<double> numbers = numbers_of(value);
  const double step = step_of(model, port, numbers);
  for (double& number : numbers) {
    number += step * (static_cast<int>(chance() % 3) - 1);
    if (value.type != TensorType::FLOAT32) {
      number = bounds_of(value.type).clamp(static_cast<int32_t>(number));
    }
  }
  return value_of(numbers, value.type, value.shape);
}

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

// Once one sum is rounded the other way, all that follow it are rounded afresh. Perturbing the inputs by a
// step does the same, and so stands in for kernels that tqlint does not have.
std::vector<double> tolerances_of(const Model& model, const TestVectors& vectors, const Simulator& simulator,
                                  const ValuesBySample& inputs, const ValuesBySample& outputs) {
  std::vector<ValuesBySample> others{Simulator(model, vectors, single_rounding).outputs_for(inputs)};
  std::minstd_rand chance;  // NOLINT(cert-msc51-cpp): the same inputs must give the same files.
  for (int run = 0; run < perturbed_runs; ++run) {
    ValuesBySample moved = inputs;
    for (std::vector<Value>& round : moved) {
      for (size_t port = 0; port < round.size(); ++port) {
        round[port] = perturbed(model, vectors.entry.inputs[port].tensor, round[port], chance);
      }
    }
    others.push_back(simulator.outputs_for(moved));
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
