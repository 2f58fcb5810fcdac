#include "quantize/tuning.h"

#include <algorithm>
#include <set>

#include "model/edit.h"
#include "quantize/plan.h"

namespace tqlint {
namespace {

/// Just over half a step, which is the least that does not round to zero.
constexpr float least_epsilon_steps = 0.55F;

void restrict_to(Range limits, Range& range) {
  if (!range.empty()) {
    range = {std::clamp(range.low, limits.low, limits.high), std::clamp(range.high, limits.low, limits.high)};
  }
}

void tune_ranges(const Layout& layout, const Tuning& tuning, Ranges& ranges) {
  std::set<Place> wide;
  for (const Place place : tensor_places(layout.draft)) {
    if (layout.draft.tensor(place).type == TensorType::INT16) {
      wide.insert({place.subgraph, layout.slots[place].source});
    }
  }
  for (const auto& [tensor, limits] : tuning.saturation) {
    restrict_to(limits, ranges.tensors[tensor]);
  }
  for (const auto& [tensor, limits] : tuning.clipping) {
    if (!wide.contains(tensor)) {
      restrict_to(limits, ranges.tensors[tensor]);
    }
  }
}

void tune_constants(const Tuning& tuning, Layout& layout) {
  for (const Place place : tensor_places(layout.draft)) {
    Slot& slot = layout.slots[place];
    Tensor& tensor = layout.draft.tensor(place);
    const auto source_of = [&](int index) { return layout.slots[{place.subgraph, index}].source; };
    const auto may_tune = [&](const Slot& weights) {
      const auto tuned = tuning.weights.find({place.subgraph, weights.source});
      return weights.trained_scales.empty() &&
             (tuned == tuning.weights.end() || tuned->second.format == weights.format());
    };
    if (slot.role == Slot::Role::weights && may_tune(slot) &&
        tuning.weights.contains({place.subgraph, slot.source})) {
      const TunedWeights& tuned = tuning.weights.at({place.subgraph, slot.source});
      tensor.data = tuned.values;
      slot.tuned_scales = tuned.scales;
    }
    if (slot.role != Slot::Role::bias || slot.data == absent ||
        !may_tune(layout.slots[{place.subgraph, slot.weights}])) {
      continue;
    }
    const auto found =
        tuning.corrections.find({{place.subgraph, source_of(slot.weights)}, source_of(slot.data)});
    if (found != tuning.corrections.end() && found->second.size() == element_count(tensor.shape)) {
      std::vector<float> bias = found->second;
      std::ranges::transform(bias, tensor.data.as<float>(), bias.begin(), std::plus{});
      tensor.data = Bytes::of(std::move(bias));
    }
  }
}

/// Gives an operator its own copy of an epsilon, large enough to survive the rounding of its output.
void raise_epsilon(Place place, int epsilon, const Ranges& ranges, Layout& layout) {
  Subgraph& graph = layout.draft.subgraphs[place.subgraph];
  std::vector<Slot>& slots = layout.slots.of_subgraph(place.subgraph);
  Operator& op = graph.operators[place.index];
  const int output_group = slots[op.outputs.front()].group;
  const auto input = std::ranges::find_if(
      op.inputs, [&](int tensor) { return tensor != absent && slots[tensor].source == epsilon; });
  if (output_group == absent || input == op.inputs.end()) {
    return;
  }
  const ScaleGroup& output = layout.groups[output_group];
  const float least = least_epsilon_steps * affine_for(output, range_of(output, layout, ranges)).scale;

  Tensor raised = graph.tensors[*input];
  std::vector<float> values(raised.data.as<float>().begin(), raised.data.as<float>().end());
  const bool shares_scale = slots[*input].group == output_group;
  std::ranges::replace_if(values, [&](float value) { return value < least; }, least);
  raised.data = Bytes::of(std::move(values));

  Slot slot = slots[*input];
  if (!shares_scale) {
    slot.group = static_cast<int>(layout.groups.size());
    layout.groups.push_back({.type = raised.type});
  }
  *input = add_tensor(graph, std::move(raised));
  layout.groups[slot.group].members.push_back({place.subgraph, *input});
  slots.push_back(slot);
}

}  // namespace

Quantized quantize_tuned(Layout layout, Ranges ranges, const Tuning& tuning, int threads) {
  tune_ranges(layout, tuning, ranges);
  tune_constants(tuning, layout);
  for (const Place place : operator_places(layout.draft)) {
    const Operator& op = layout.draft.op(place);
    const int source =
        op.outputs.empty() ? absent : layout.slots[{place.subgraph, op.outputs.front()}].source;
    if (const auto found = tuning.epsilons.find({place.subgraph, source}); found != tuning.epsilons.end()) {
      raise_epsilon(place, found->second, ranges, layout);
    }
  }
  return apply(layout, plan(layout, ranges, threads), threads);
}

}  // namespace tqlint
