#include "optimize/tuning/steps.h"

#include "base/error.h"
#include "base/text.h"
#include "measure/fingerprint.h"
#include "optimize/tuning/attention.h"
#include "optimize/tuning/equalize.h"
#include "optimize/tuning/gates.h"
#include "optimize/tuning/histograms.h"
#include "optimize/tuning/refit.h"
#include "optimize/tuning/rounding.h"
#include "optimize/tuning/saturation.h"
#include "optimize/tuning/smoothing.h"
#include "quantize/assign.h"
#include "rewrite/norm_epsilon.h"
#include "rewrite/pool_as_mean.h"

namespace tqlint {
namespace {

Fix plan_fix(std::string message) {
  return {Fix::Kind::plan, "accuracy-loss", std::move(message)};
}

Proposal only(Candidate trial, Fix fix) {
  Proposal proposal{.fix = std::move(fix)};
  proposal.trials.push_back(std::move(trial));
  return proposal;
}

void raise_to(float floor, ChannelStatistics& seen) {
  for (size_t channel = 0; channel < seen.channels(); ++channel) {
    seen.low[channel] = std::max(seen.low[channel], floor);
    seen.low_sums[channel] =
        std::max<double>(seen.low_sums[channel], floor * static_cast<double>(seen.samples));
  }
}

bool has_wide_operators(const Candidate& candidate) {
  const auto is_wide = [](const Precision& precision) {
    return precision.reason != Precision::Reason::untouched && element_size(precision.scheme.activations) > 1;
  };
  return std::ranges::any_of(choose_precisions(candidate.model, candidate.config),
                             [&](const auto& operators) { return std::ranges::any_of(operators, is_wide); });
}

/// Returns the layers that are still to be rounded.
std::vector<Moments> refit_what_can_be(Candidate& trial, const Fitting& fitting) {
  try {
    return refit_in_order(trial, fitting.samples(), fitting.workers());
  } catch (const Error&) {
    // Shapes vary by sample, or an integer kernel stops, which measuring will report.
    trial.tuning.weights.clear();
    trial.tuning.corrections.clear();
    return layers_of(trial.model);
  }
}

}  // namespace

const PerTensor<ChannelStatistics>& Fitting::statistics_of(const Model& model) {
  Key key;
  for (Fingerprint& print : fingerprints_of({model, PerTensor<int>(model, absent)}, {})) {
    key.emplace_back(print.whole, std::move(print.numbers));
  }
  if (!statistics_.contains(key)) {
    statistics_.emplace(key, channel_statistics(model, samples_, workers_));
  }
  return statistics_.at(key);
}

Proposal equalization(const Candidate& from, Fitting& fitting) {
  Candidate trial = from;
  const std::optional<Fix> fix =
      equalize_channels(trial.model, fitting.statistics_of(from.model), trial.ranges.tensors);
  if (!fix) {
    return {};
  }
  if (!trial.tuning.saturation.empty()) {
    trial.tuning.saturation = saturation_of(trial.model, trial.ranges);
  }
  return only(std::move(trial), *fix);
}

Proposal equalization_through_gates(const Candidate& from, Fitting& fitting) {
  if (!has_gated_activation(from.model)) {
    return {};
  }
  Candidate trial = from;
  const std::map<Place, float> floors = separate_gates(trial, fitting.statistics_of(from.model));
  if (floors.empty()) {
    return {};
  }
  PerTensor<ChannelStatistics> seen = fitting.statistics_of(trial.model);
  for (const auto& [tensor, floor] : floors) {
    raise_to(floor, seen[tensor]);
    trial.ranges.tensors[tensor].low = std::max(trial.ranges.tensors[tensor].low, floor);
  }
  std::optional<Fix> fix = equalize_channels(trial.model, std::move(seen), trial.ranges.tensors);
  if (!fix) {
    return {};
  }
  trial.tuning.saturation = saturation_of(trial.model, trial.ranges);
  for (const auto& [tensor, floor] : floors) {
    trial.tuning.saturation[tensor] = {trial.ranges.tensors[tensor].low, HUGE_VALF};
  }
  fix->message = fmt::format("Moved the gate of {} behind a depthwise convolution. {}",
                             counted(floors.size(), "hard-swish or SiLU activation"), fix->message);
  return only(std::move(trial), std::move(*fix));
}

Proposal attention_equalization(const Candidate& from, Fitting& fitting) {
  if (!has_attention(from.model)) {
    return {};
  }
  Candidate trial = from;
  const PerTensor<ChannelStatistics>& before = fitting.statistics_of(from.model);
  std::vector<Place> products = equalize_attention(trial.model, before);
  if (products.empty()) {
    return {};
  }
  // Each end of a range moves as far as the samples' extreme did, which keeps what only calibration saw.
  const PerTensor<ChannelStatistics>& after = fitting.statistics_of(trial.model);
  for (const Place tensor : tensor_places(from.model)) {
    const float width = before[tensor].highest() - before[tensor].lowest();
    if (Range& range = trial.ranges.tensors[tensor]; width > 0 && !range.empty()) {
      const float ratio = (after[tensor].highest() - after[tensor].lowest()) / width;
      range = {after[tensor].lowest() + (ratio * (range.low - before[tensor].lowest())),
               after[tensor].highest() + (ratio * (range.high - before[tensor].highest()))};
    }
  }
  extend_ranges(trial.model, trial.ranges.tensors);
  std::string message = fmt::format("Equalized the channels of {}, by rescaling the projections.",
                                    counted(products.size(), "attention product"));
  return only(std::move(trial), {Fix::Kind::graph, "channel-range", std::move(message), std::move(products)});
}

Candidate smoothed(Candidate candidate, Fitting& fitting) {
  if (has_wide_operators(candidate)) {
    smooth(smoothing_of(candidate, fitting.statistics_of(candidate.model)), candidate);
  }
  return candidate;
}

Proposal smoothing(const Candidate& from, Fitting& fitting) {
  if (!has_wide_operators(from)) {
    return {};
  }
  Candidate trial = from;
  std::vector<Place> layers = smooth(smoothing_of(from, fitting.statistics_of(from.model)), trial);
  if (layers.empty()) {
    return {};
  }
  std::string message = fmt::format("Smoothed the channels of {}, with a MUL and an ADD in a wider type.",
                                    counted(layers.size(), "layer"));
  return only(std::move(trial), {Fix::Kind::graph, "channel-range", std::move(message), std::move(layers)});
}

Proposal pools_as_means(const Candidate& from, Fitting& /*fitting*/) {
  Candidate trial = from;
  const std::optional<Fix> fix = pool_as_mean(trial.model);
  if (!fix) {
    return {};
  }
  extend_ranges(trial.model, trial.ranges.tensors);
  return only(std::move(trial), *fix);
}

Proposal saturation_clipping(const Candidate& from, Fitting& /*fitting*/) {
  Candidate trial = from;
  trial.tuning.saturation = saturation_of(trial.model, trial.ranges);
  const size_t count = trial.tuning.saturation.size();
  if (count == 0) {
    return {};
  }
  return only(std::move(trial),
              plan_fix(fmt::format("Clipped the ranges of {} where the next layer saturates anyway.",
                                   counted(count, "tensor"))));
}

Proposal raised_epsilons(const Candidate& from, Fitting& /*fitting*/) {
  Candidate trial = from;
  Fix fix{Fix::Kind::plan, "norm-epsilon"};
  for (const NormEpsilon& found : find_norm_epsilons(trial.model)) {
    if (found.guard.exists() && found.constant != absent) {
      trial.tuning.epsilons[{found.guard.subgraph, trial.model.op(found.guard).outputs.at(0)}] =
          found.constant;
      fix.operators.push_back(trial.model.op(found.op).origin);
    }
  }
  if (fix.operators.empty()) {
    return {};
  }
  fix.message = fmt::format("Raised the epsilon of {}, where it would round to zero, to one step.",
                            counted(fix.operators.size(), "normalization"));
  return only(std::move(trial), std::move(fix));
}

Proposal clipping(const Candidate& from, Fitting& fitting) {
  if (assign(from.model, from.config).groups.empty()) {
    return {};  // A dynamic-range model has no ranges.
  }
  const auto histograms =
      histograms_of(from.model, from.ranges, from.tuning.saturation, fitting.samples(), fitting.workers());
  Proposal proposal{.fix = plan_fix("Chose ranges that minimize the error, in place of min and max.")};
  // Rare large values often matter more than their squares say, so a heavier weight is tried too.
  for (const double clipping_weight : {2.0, 32.0}) {
    Candidate& trial = proposal.trials.emplace_back(from);
    for (const auto& [tensor, histogram] : histograms) {
      trial.tuning.clipping[tensor] = best_range(histogram, clipping_weight);
    }
  }
  return proposal;
}

Proposal refitted_weights(const Candidate& from, Fitting& fitting) {
  Candidate trial = from;
  std::vector<Moments> left = refit_what_can_be(trial, fitting);
  const bool is_refitted = !trial.tuning.weights.empty();
  if (!left.empty()) {
    round_weights(integer_weights_of(assign(trial.model, trial.config)),
                  float_moments(trial.model, std::move(left), fitting.samples(), fitting.workers()),
                  fitting.workers(), trial.tuning);
  }
  if (trial.tuning.weights.empty()) {
    return {};
  }
  std::string message = fmt::format(
      "Adjusted the weight rounding and biases of {}. The changes cancel their rounding errors{}.",
      counted(trial.tuning.corrections.size(), "layer"),
      is_refitted ? " and those of the layers before" : "");
  return only(std::move(trial), plan_fix(std::move(message)));
}

}  // namespace tqlint
