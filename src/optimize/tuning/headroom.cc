#include "optimize/tuning/headroom.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "ops/support/fused_activation.h"
#include "quantize/observations.h"
#include "quantize/precision.h"
#include "rewrite/graph_view.h"

namespace tqlint {
namespace {

/// As shares of a range's width. One odd sample makes a tail look longer than it is.
constexpr double least_headroom = 0.02;
constexpr double most_headroom = 0.25;

constexpr size_t fewest_in_tail = 3;

/// With an exponential tail, the largest values exceed the next one by the tail's scale on average.
double tail_scale(std::vector<double> extremes) {
  std::ranges::sort(extremes);
  double excess = 0;
  for (const double extreme : extremes) {
    excess += extreme - extremes.front();
  }
  return excess / static_cast<double>(extremes.size() - 1);
}

/// A further sample passes the largest of n with a chance of 1 / (n + 1), and clipping it at h beyond that
/// then costs 2 s^2 exp(-h / s) for a tail of scale s. Rounding costs a twelfth of a squared step for each
/// element. This is the h with the least sum.
double best_headroom(double scale, double width, double steps, double elements, double samples) {
  double headroom = 0;
  for (int round = 0; round < 4 && scale > 0; ++round) {
    const double ratio = 12 * steps * steps * scale / ((samples + 1) * elements * (width + (2 * headroom)));
    headroom = std::clamp(scale * std::log(ratio), 0.0, most_headroom * width);
  }
  return headroom < least_headroom * width ? 0 : headroom;
}

}  // namespace

std::optional<Fix> add_headroom(Candidate& candidate) {
  if (!candidate.ranges.observations) {
    return std::nullopt;
  }
  const Observations& seen = *candidate.ranges.observations;
  const Precisions precisions = choose_precisions(candidate.model, candidate.config);
  const std::vector<GraphView> views(candidate.model.subgraphs.begin(), candidate.model.subgraphs.end());
  size_t widened = 0;
  for (const Place place : operator_places(candidate.model)) {
    const GraphView& view = views[place.subgraph];
    const Place tensor{place.subgraph, view.output(place.index)};
    const TensorType type = precisions[place.subgraph][place.index].scheme.activations;
    // A softmax loses little to a clipped logit, and much to coarser ones.
    if (!tensor.exists() || type == TensorType::FLOAT32 ||
        view.sole_reader(tensor.index, {OpCode::SOFTMAX}) != absent ||
        tensor.index >= std::ssize(seen.tensors.of_subgraph(tensor.subgraph))) {
      continue;
    }
    const TensorObservation& observed = seen.tensors[tensor];
    std::vector<double> lows;
    std::vector<double> highs;
    for (const SampleRange& sample : observed.tail()) {
      lows.push_back(-std::min(sample.range.low, 0.0F));
      highs.push_back(std::max(sample.range.high, 0.0F));
    }
    if (lows.size() < fewest_in_tail) {
      continue;
    }
    // Equalization may have rescaled the tensor since it was observed.
    Range& range = candidate.ranges.tensors[tensor];
    const double rescaled = width_of(range) / width_of(observed.whole());
    const auto headroom = [&](const std::vector<double>& extremes) {
      return static_cast<float>(best_headroom(
          rescaled * tail_scale(extremes), width_of(range),
          std::ldexp(1.0, 8 * static_cast<int>(element_size(type))),
          static_cast<double>(checked_element_count(candidate.model.tensor(tensor).shape).value_or(1)),
          static_cast<double>(seen.entries.at(observed.widest.front().entry).hashes.size())));
    };
    const Bounds<float> bounds = float_clamp(fused_activation_of(view.op(place.index)));
    const Range wider{bounds.clamp(range.low - headroom(lows)), bounds.clamp(range.high + headroom(highs))};
    widened += wider.low < range.low || wider.high > range.high ? 1 : 0;
    range.include(wider);
  }
  if (widened == 0) {
    return std::nullopt;
  }
  return Fix{Fix::Kind::plan, "accuracy-loss",
             fmt::format("Widened the ranges of {}, to leave headroom for inputs beyond the samples.",
                         counted(widened, "tensor"))};
}

}  // namespace tqlint
