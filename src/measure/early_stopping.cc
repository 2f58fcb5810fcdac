#include "measure/early_stopping.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "model/links.h"
#include "model/quantized.h"
#include "ops/support/encoding.h"

namespace tqlint {
namespace {

constexpr size_t first_round = 12;

/// A model has hundreds of figures, and the scatter is itself an estimate.
constexpr double standard_errors = 4;

/// A job with fewer takes a fraction of a second whole.
constexpr double fewest_values_to_skip = 64e6;

/// The tolerance as a share of a signal or a noise.
constexpr double tolerated_share = layer_tolerance_db * std::numbers::ln10 / 10;

double values_in(const Model& model, const std::vector<LayerMeasurement>& layers) {
  double values = 0;
  for (const LayerMeasurement& layer : layers) {
    const Shape& shape = model.tensor({layer.op.subgraph, layer.tensor}).shape;
    values += static_cast<double>(checked_element_count(shape).value_or(0));
  }
  return values;
}

/// The noise of clipping comes from rare samples, of which the others give no sign.
bool clips(const Quantized& quantized, const Observations& calibrated) {
  return std::ranges::any_of(tensor_places(quantized.model), [&](Place place) {
    const Tensor& tensor = quantized.model.tensor(place);
    const int partner = quantized.partners[place];
    if (partner == absent || tensor.is_constant() || !tensor.is_quantized() || !is_real_valued(tensor)) {
      return false;
    }
    const Range seen = calibrated.tensors[{place.subgraph, partner}].whole();
    const Bounds<float> held = real_bounds_of(tensor);
    const float slack = 2 * affine_of(tensor).scale;
    return seen.low < held.low - slack || seen.high > held.high + slack;
  });
}

/// An input with no partner counts as kept if it can be worked out from those that are.
std::set<Place> operators_with_kept_inputs(const Quantized& quantized, int subgraph,
                                           const EntryObservation& calibrated) {
  std::set<Place> operators;
  if (calibrated.last_tensors.empty()) {
    return operators;
  }
  const Subgraph& graph = quantized.model.subgraphs[subgraph];
  const std::vector<int> producers = links_of(graph).producer;
  const auto is_kept = [&](int tensor) {
    if (tensor == absent || graph.tensors[tensor].is_constant()) {
      return true;
    }
    const int partner = quantized.partners[{subgraph, tensor}];
    return partner == absent ? operators.contains({subgraph, producers[tensor]})
                             : calibrated.last_tensors.front().contains(partner);
  };
  for (int op = 0; op < std::ssize(graph.operators); ++op) {
    if (std::ranges::all_of(graph.operators[op].inputs, is_kept)) {
      operators.insert({subgraph, op});
    }
  }
  return operators;
}

/// Steps of the golden ratio reach every sample once, and cannot fall in step with classes that take turns.
size_t stride_for(size_t samples) {
  auto stride = static_cast<size_t>(static_cast<double>(samples) / std::numbers::phi);
  while (std::gcd(stride, samples) != 1) {
    ++stride;
  }
  return stride;
}

}  // namespace

void EarlyStopping::Scatter::add(const Deviation& sample) {
  total += sample;
  signal_squares += sample.signal * sample.signal;
  noise_squares += sample.noise * sample.noise;
  products += sample.signal * sample.noise;
}

/// From the variance of a ratio of two sums, for samples that are drawn without replacement.
double EarlyStopping::Scatter::samples_needed(double seen, double all) const {
  if (total.signal == 0 || total.noise == 0) {
    return 0;
  }
  const double scatter = (signal_squares / (total.signal * total.signal)) +
                         (noise_squares / (total.noise * total.noise)) -
                         (2 * products / (total.signal * total.noise));
  const double variance = scatter * seen * seen / (seen - 1);
  const double of_endless = variance * std::pow(standard_errors / tolerated_share, 2);
  return std::isfinite(of_endless) ? of_endless / (1 + (of_endless / all)) : all;
}

EarlyStopping::EarlyStopping(const Quantized& quantized, int subgraph,
                             const std::vector<LayerMeasurement>& layers, size_t samples,
                             const Observations* calibrated)
    : samples_(samples),
      may_stop_early_(calibrated != nullptr && samples > first_round &&
                      values_in(quantized.model, layers) * static_cast<double>(samples) >
                          fewest_values_to_skip &&
                      !clips(quantized, *calibrated)),
      round_end_(samples),
      converged_(quantized.model) {
  if (calibrated == nullptr || !may_stop_early_) {
    return;
  }
  stride_ = stride_for(samples);
  round_end_ = first_round;
  const EntryObservation& entry = calibrated->entries.front();
  const std::set<Place> with_kept_inputs = operators_with_kept_inputs(quantized, subgraph, entry);
  for (const LayerMeasurement& layer : layers) {
    const Place tensor{layer.op.subgraph, layer.tensor};
    if (const Place partner{tensor.subgraph, quantized.partners[tensor]}; partner.index != absent) {
      open_.push_back(
          {tensor, calibrated->tensors[partner].signal / static_cast<double>(samples),
           with_kept_inputs.contains(layer.op) && entry.last_tensors.front().contains(partner.index)});
    }
  }
}

bool EarlyStopping::needs_float_model() const {
  return !may_stop_early_ || !std::ranges::all_of(open_, &OpenLayer::is_kept);
}

void EarlyStopping::add(const PerTensor<TensorErrors>& sample) {
  for (OpenLayer& layer : open_) {
    layer.accumulated.add(sample[layer.tensor].accumulated);
    layer.local.add(sample[layer.tensor].local);
  }
}

void EarlyStopping::end_round() {
  const auto seen = static_cast<double>(round_end_);
  const auto all = static_cast<double>(samples_);
  double soonest = all;
  for (const OpenLayer& layer : open_) {
    const double needed =
        std::max(layer.accumulated.samples_needed(seen, all), layer.local.samples_needed(seen, all));
    // Calibration knows the signal of all the samples, which shows if some that are unlike these were missed.
    const double missed = std::abs((layer.accumulated.total.signal / seen) - layer.mean_signal);
    if (needed <= seen && std::isfinite(missed) && missed <= layer.mean_signal * tolerated_share / 2) {
      converged_[layer.tensor] = 1;
    } else {
      soonest = std::min(soonest, needed);
    }
  }
  std::erase_if(open_, [&](const OpenLayer& layer) { return converged_[layer.tensor] != 0; });
  // An even number keeps two threads busy to the end.
  const auto pairs = static_cast<size_t>(std::ceil(std::max(soonest, seen * 4 / 3) / 2));
  round_end_ = std::min(2 * pairs, samples_);
}

}  // namespace tqlint
