#include "measure/early_stopping.h"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <set>

#include "model/links.h"
#include "model/quantized.h"
#include "ops/support/encoding.h"

namespace tqlint {
namespace {

constexpr size_t least_first_round = 6;

/// A job with fewer takes a fraction of a second whole.
constexpr double fewest_values_to_skip = 64e6;

double values_in(const Model& model, std::span<const LayerMeasurement> layers) {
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
                                           const std::map<int, Value>& kept) {
  std::set<Place> operators;
  const Subgraph& graph = quantized.model.subgraphs[subgraph];
  const std::vector<int> producers = links_of(graph).producer;
  const auto is_kept = [&](int tensor) {
    if (tensor == absent || graph.tensors[tensor].is_constant()) {
      return true;
    }
    const int partner = quantized.partners[{subgraph, tensor}];
    return partner == absent ? operators.contains({subgraph, producers[tensor]}) : kept.contains(partner);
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

EarlyStopping::EarlyStopping(const Quantized& quantized, int subgraph, std::span<LayerMeasurement> layers,
                             size_t samples, const Observations* calibrated)
    : samples_(samples),
      round_end_(samples),
      operators_with_float_(quantized.model.subgraphs[subgraph].operators.size()),
      wanted_(quantized.model) {
  const double values = values_in(quantized.model, layers) * static_cast<double>(samples);
  // The first samples may not take a branch.
  const bool has_branches = std::ranges::any_of(
      layers, [&](const LayerMeasurement& layer) { return layer.op.subgraph != subgraph; });
  if (calibrated == nullptr || has_branches || samples <= least_first_round ||
      values <= fewest_values_to_skip || clips(quantized, *calibrated)) {
    return;
  }
  stride_ = stride_for(samples);
  const std::map<int, Value>& kept = calibrated->entries.front().small_tensors_of(0);
  const std::set<Place> with_kept_inputs = operators_with_kept_inputs(quantized, subgraph, kept);
  std::vector<SignalSums> signals;
  for (LayerMeasurement& layer : layers) {
    const int partner = quantized.partners[{layer.op.subgraph, layer.tensor}];
    if (partner == absent) {
      continue;
    }
    signals.push_back(calibrated->tensors[{layer.op.subgraph, partner}].signal);
    const RegressionEstimator estimator(signals.back().sum, samples);
    const size_t operators = layer.op.index + 1;
    open_.push_back({.measurement = &layer,
                     .accumulated = estimator,
                     .local = estimator,
                     .operators_for_output = kept.contains(partner) ? 0 : operators,
                     .operators_for_inputs = with_kept_inputs.contains(layer.op) ? 0 : operators});
  }
  round_end_ = std::max(least_first_round, representative_count(signals, samples));
}

void EarlyStopping::add(const PerTensor<TensorErrors>& sample) {
  for (OpenLayer& layer : open_) {
    layer.accumulated.add(sample[layer.tensor()].accumulated);
    layer.local.add(sample[layer.tensor()].local);
  }
}

void EarlyStopping::try_to_stop(const OpenLayer& layer) {
  WantedErrors& wanted = wanted_[layer.tensor()];
  if (const std::optional<Deviation> local = layer.local.estimate(); local && wanted == WantedErrors::both) {
    layer.measurement->local = *local;
    layer.measurement->skipped_samples = samples_ - round_end_;
    wanted = WantedErrors::accumulated;
  }
  if (const std::optional<Deviation> accumulated = layer.accumulated.estimate();
      accumulated && wanted == WantedErrors::accumulated) {
    layer.measurement->accumulated = *accumulated;
    wanted = WantedErrors::none;
  }
}

void EarlyStopping::end_round() {
  if (round_end_ == samples_) {
    return;
  }
  std::ranges::for_each(open_, [&](const OpenLayer& layer) { try_to_stop(layer); });
  std::erase_if(open_, [&](const OpenLayer& layer) { return wanted_[layer.tensor()] == WantedErrors::none; });
  operators_with_float_ = 0;
  for (const OpenLayer& layer : open_) {
    const bool needs_inputs = wanted_[layer.tensor()] == WantedErrors::both;
    operators_with_float_ = std::max(
        {operators_with_float_, layer.operators_for_output, needs_inputs ? layer.operators_for_inputs : 0});
  }
  // A quarter more, and an even number, which keeps two threads busy to the end.
  const size_t next = round_end_ + (2 * ((round_end_ + 7) / 8));
  round_end_ = open_.empty() ? samples_ : std::min(next, samples_);
}

}  // namespace tqlint
