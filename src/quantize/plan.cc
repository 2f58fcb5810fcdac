#include "quantize/plan.h"

#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "base/parallel.h"
#include "model/links.h"
#include "ops/support/encoding.h"
#include "ops/table.h"
#include "ops/traits.h"
#include "quantize/channels.h"
#include "quantize/observations.h"
#include "quantize/pieces.h"
#include "quantize/weight_scales.h"

namespace tqlint {
namespace {

/// A narrower range holds nothing but zero, as far as an integer kernel can tell.
constexpr double narrowest_range = 1e-6;

/// That of int8 over the narrowest range. Any finer, and the 6 of a RELU6 overflows the kernels' 32 bits.
constexpr double finest_scale = narrowest_range / 255;

/// Only a stand-in for infinity, such as an attention mask, lies further out, and it may as well saturate.
/// TensorFlow 2.19 aborts at an ADD whose output scale, times 2^20, overflows a float.
constexpr float furthest_value = 0x1p114F;

/// Kernels flush a rescaling factor under 2^-32 to zero, and the bias with it. A channel whose weights are
/// small enough to come near that has no effect on the output, so its scale can be raised at no cost.
constexpr double least_rescaling = 0x1p-30;

/// Half of what the accumulator holds, which leaves the other half to the products. The 64-bit accumulators
/// of 16x8 kernels must stay under 2^47.
double highest_bias(TensorType type) {
  return type == TensorType::INT64 ? 0x1p46 : 0x1p30;
}

bool is_dead(Range range) {
  return width_of(range) < narrowest_range;
}

Quantization per_tensor(Affine affine) {
  return {.scales = {affine.scale}, .zero_points = {affine.zero_point}};
}

void set_group(const ScaleGroup& group, Affine affine, const Layout& layout, Plan& plan) {
  for (const Place member : group.members) {
    const bool is_unsigned = layout.draft.tensor(member).type == TensorType::UINT8;
    plan.parameters[member] = per_tensor({affine.scale, affine.zero_point + (is_unsigned ? 128 : 0)});
  }
}

/// Where an activation cuts off most of an int8 sum, such as a mask, its scale may be so fine that the sum
/// wraps around in LiteRT. Beyond the kernel's headroom no scale helps, and a rule says so.
void keep_sum_from_wrapping(const Operator& op, float largest_input, Place output, const Layout& layout,
                            Plan& plan) {
  const ScaleGroup& group = layout.groups[layout.slots[output].group];
  if (group.type != TensorType::INT8 || group.is_closed()) {
    return;
  }
  const Quantization& own = plan.parameters[group.members.front()];
  const Headroom& headroom = definition_of(op).quantization.headroom;
  if (headroom.wraps(largest_input / own.scales.front())) {
    const bool is_unsigned = layout.draft.tensor(group.members.front()).type == TensorType::UINT8;
    const auto zero_point = static_cast<int32_t>(own.zero_points.front() - (is_unsigned ? 128 : 0));
    set_group(group, {largest_input / (headroom.wraps_from - 1), zero_point}, layout, plan);
  }
}

/// Any scale holds a tensor that was always zero, but a tiny one makes rescaling factors that abort some
/// kernels. It gets the largest scale among its operator's inputs, or at the model's input that of -1..1.
void plan_groups(const Layout& layout, const Ranges& ranges, Plan& plan) {
  std::vector<bool> lacks_scale(layout.groups.size());
  for (size_t i = 0; i < layout.groups.size(); ++i) {
    const ScaleGroup& group = layout.groups[i];
    const Range range = range_of(group, layout, ranges);
    lacks_scale[i] = is_dead(range) && !group.is_closed();
    set_group(group, affine_for(group, is_dead(range) ? Range{-1, 1} : range), layout, plan);
  }
  for (const Place place : operator_places(layout.draft)) {
    const Operator& op = layout.draft.op(place);
    float largest = 0;
    for (const int input : op.inputs) {
      if (input != absent && layout.slots[{place.subgraph, input}].role == Slot::Role::grouped) {
        largest = std::max(largest, plan.parameters[{place.subgraph, input}].scales.front());
      }
    }
    for (const int output : op.outputs) {
      const int group = layout.slots[{place.subgraph, output}].group;
      if (group != absent && lacks_scale[group] && largest > 0) {
        set_group(layout.groups[group], {largest, 0}, layout, plan);
        lacks_scale[group] = false;
      } else if (group != absent) {
        keep_sum_from_wrapping(op, largest, {place.subgraph, output}, layout, plan);
      }
    }
  }
}

Quantization plan_weights(const Tensor& weights, const Slot& slot) {
  const std::span<const float> values = weights.data.as<float>();
  const Channels channels =
      slot.has_blocks ? Channels{.count = element_count(weights.shape) / weights_block, .run = weights_block}
                      : channels_of(weights.shape, slot.channel_axis);
  Quantization result{.scales = slot.tuned_scales,
                      .zero_points = std::vector<int64_t>(channels.count),
                      .axis = std::max(slot.channel_axis, 0)};
  const std::vector<float>& trained = slot.trained_scales;
  std::vector<float> gathered;
  for (size_t channel = result.scales.size(); channel < channels.count; ++channel) {
    std::span<const float> own = values.subspan(channel * channels.run, channels.run);
    if (channels.repeats > 1) {
      gathered.clear();
      for (size_t repeat = 0; repeat < channels.repeats; ++repeat) {
        const auto run = values.subspan(((repeat * channels.count) + channel) * channels.run, channels.run);
        gathered.insert(gathered.end(), run.begin(), run.end());
      }
      own = gathered;
    }
    // A trained grid may have more steps on one side of zero than the kernels take.
    const float given = trained.empty() ? 0 : trained[channel % trained.size()];
    const bool holds_all = given > 0 && largest_weight(own) < given * (highest_weight(slot.bits) + 0.5);
    result.scales.push_back(holds_all ? given : scale_for(own, {}, slot.bits, slot.has_blocks));
    release_pages(std::as_bytes(own));
  }
  return result;
}

/// The scale of the values whose product with the weights a bias is added to.
double data_scale_of(Place bias, const Layout& layout, const Plan& plan) {
  const Slot& slot = layout.slots[bias];
  return slot.data == absent ? slot.data_scale : plan.parameters[{bias.subgraph, slot.data}].scales.at(0);
}

/// Raises the scales of nearly dead channels until the bias fits its type and survives the rescaling.
void adjust_weight_scales_for_bias(Place bias, Place output, const Layout& layout, Plan& plan) {
  const Slot& slot = layout.slots[bias];
  const Place weights{bias.subgraph, slot.weights};
  if (layout.slots[weights].role != Slot::Role::weights) {
    return;
  }
  const Tensor& tensor = layout.draft.tensor(bias);
  const double data_scale = data_scale_of(bias, layout, plan);
  const std::vector<float>& output_scales = plan.parameters[output].scales;
  const double least = output_scales.empty() ? 0 : least_rescaling * output_scales.front() / data_scale;
  std::vector<float>& scales = plan.parameters[weights].scales;
  const std::span<const float> values = tensor.data.as<float>().first(element_count(tensor.shape));
  for (size_t i = 0; i < values.size(); ++i) {
    const double needed = std::abs(values[i]) / highest_bias(tensor.type) / data_scale;
    float& scale = scales[i % scales.size()];
    scale = static_cast<float>(std::max({double{scale}, least, std::isfinite(needed) ? needed : 0}));
  }
}

Quantization plan_bias(Place bias, const Layout& layout, const Plan& plan) {
  const Slot& slot = layout.slots[bias];
  const double data_scale = data_scale_of(bias, layout, plan);
  Quantization result;
  for (const float weight_scale : plan.parameters[{bias.subgraph, slot.weights}].scales) {
    result.scales.push_back(static_cast<float>(data_scale * weight_scale));
    result.zero_points.push_back(0);
  }
  return result;
}

/// Whether a subgraph has quantized layers of its own, of which calibration saw nothing.
bool lacks_samples(int subgraph, const Layout& layout, const Ranges& ranges) {
  const auto needs_range = [&](const Operator& op) {
    return op.code != OpCode::QUANTIZE && std::ranges::any_of(op.outputs, [&](int output) {
             return layout.slots[{subgraph, output}].role == Slot::Role::grouped;
           });
  };
  return std::ranges::all_of(ranges.tensors.of_subgraph(subgraph), &Range::empty) &&
         std::ranges::any_of(layout.draft.subgraphs[subgraph].operators, needs_range);
}

/// Names the operator that would have run the first such subgraph.
void require_samples_everywhere(const Layout& layout, const Ranges& ranges) {
  for (const Place place : operator_places(layout.draft)) {
    const Operator& op = layout.draft.op(place);
    for (const int called : called_subgraphs(op)) {
      if (lacks_samples(called, layout, ranges)) {
        const std::string& name = layout.draft.subgraphs[called].name;
        fail(
            "no sample made {} (operator {} of subgraph {}) run subgraph {}{}, so the ranges of its layers "
            "are unknown; add samples that reach it",
            name_of(op), op.origin.index, op.origin.subgraph, called,
            name.empty() ? "" : fmt::format(" ('{}')", name));
      }
    }
  }
}

float power_of_two_for(double extent, const ScaleGroup& group) {
  const double steps = -static_cast<double>(bounds_of(group.type).low);
  const double exponent = std::ceil(std::log2(extent / steps));
  return std::ldexp(
      1.0F, static_cast<int>(std::clamp<double>(exponent, group.least_exponent, group.most_exponent)));
}

}  // namespace

Range range_of(const ScaleGroup& group, const Layout& layout, const Ranges& ranges) {
  Range range;
  for (const Place member : group.members) {
    const Tensor& tensor = layout.draft.tensor(member);
    const Slot& slot = layout.slots[member];
    if (tensor.is_constant()) {
      for_each_piece(tensor.data.as<float>().first(element_count(tensor.shape)),
                     [&](std::span<const float> piece, size_t /*start*/) { range.include(range_of(piece)); });
    } else if (slot.source != absent) {
      range.include(ranges.tensors[{member.subgraph, slot.source}]);
    } else if (slot.intermediate && ranges.intermediates.contains(*slot.intermediate)) {
      range.include(ranges.intermediates.at(*slot.intermediate));
    }
  }
  return range;
}

Affine affine_for(const ScaleGroup& group, Range range) {
  if (group.constraint == ScaleGroup::Constraint::fixed) {
    return group.fixed;
  }
  const Bounds<int32_t> bounds = bounds_of(group.type);
  const float lowest = group.constraint == ScaleGroup::Constraint::non_negative ? 0 : -furthest_value;
  const double low = std::clamp(range.low, lowest, 0.0F);
  const double high = std::clamp(range.high, 0.0F, furthest_value);
  if (group.constraint == ScaleGroup::Constraint::power_of_two) {
    return {power_of_two_for(std::max({-low, high, narrowest_range}), group), 0};
  }
  if (group.type == TensorType::INT16 || group.constraint == ScaleGroup::Constraint::symmetric) {
    return {static_cast<float>(std::max(std::max(-low, high) / bounds.high, finest_scale)), 0};
  }
  const double scale = std::max((high - low) / (bounds.high - bounds.low), finest_scale);
  const auto zero_point = static_cast<int32_t>(std::lround(bounds.low - (low / scale)));
  return {static_cast<float>(scale), bounds.clamp(zero_point)};
}

Plan plan(const Layout& layout, const Ranges& ranges, int threads) {
  require_samples_everywhere(layout, ranges);
  Plan result{PerTensor<Quantization>(layout.draft)};
  plan_groups(layout, ranges, result);

  const std::vector<Place> tensors = tensor_places(layout.draft);
  std::vector<Place> weights = tensors;
  std::erase_if(weights, [&](Place place) { return layout.slots[place].role != Slot::Role::weights; });
  for_each_item({threads}, "scaling weights", weights.size(), [&](int /*thread*/, size_t i) {
    result.parameters[weights[i]] = plan_weights(layout.draft.tensor(weights[i]), layout.slots[weights[i]]);
  });
  const auto is_integer_bias = [&](Place place) {
    return layout.slots[place].role == Slot::Role::bias &&
           layout.draft.tensor(place).type != TensorType::FLOAT32;
  };
  // Weights may be shared, so every bias has its say before any takes its scale from them.
  for (const Place place : operator_places(layout.draft)) {
    const Operator& op = layout.draft.op(place);
    for (const int input : op.inputs) {
      if (input != absent && is_integer_bias({place.subgraph, input})) {
        adjust_weight_scales_for_bias({place.subgraph, input}, {place.subgraph, op.outputs.at(0)}, layout,
                                      result);
      }
    }
  }
  for (const Place place : tensors) {
    if (is_integer_bias(place)) {
      result.parameters[place] = plan_bias(place, layout, result);
    }
  }
  return result;
}

}  // namespace tqlint
