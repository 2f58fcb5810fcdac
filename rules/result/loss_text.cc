#include "rules/result/loss_text.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "lint/context.h"
#include "lint/producer.h"
#include "lint/trial_text.h"
#include "model/links.h"
#include "model/quantized.h"
#include "model/width.h"
#include "ops/support/encoding.h"
#include "ops/support/stored_weights.h"
#include "ops/table.h"
#include "rewrite/constant_values.h"
#include "rules/support/suspects.h"
#include "simd/statistics.h"

namespace tqlint {
namespace {

/// Why one tensor rounds badly.
struct Reason {
  std::string cause;
  std::string help;
};

/// All but one value in a hundred.
constexpr double bulk = 0.99;

/// A tensor whose bulk lies in under a quarter of its range has outliers, or a range that is not its own.
constexpr double least_filling = 0.25;

/// A tensor with this much less noise than the whole explains nothing.
constexpr double negligible_db = 25;

constexpr std::string_view int4_help =
    "With --weights int4, --fix adjusts the rounding of the weights, and gives 8 bits to the layers that "
    "lose the most. --weights PATTERN=int8 gives 8 bits to any layer.";

std::string culprit_text(const Model& model, Place tensor) {
  if (const std::optional<Port> port = port_at(model, Side::inputs, tensor)) {
    return "input " + in_quotes(port->name);
  }
  const Place op = operator_at(model, tensor);
  if (!op.exists()) {
    return "tensor " + in_quotes(model.tensor(tensor).name);
  }
  const std::string_view constant = model.tensor(tensor).shape.size() > 1 ? "weights" : "constants";
  return fmt::format("the {} of {} {}", model.tensor(tensor).is_constant() ? constant : "output",
                     printable(name_of(model.op(op))), quoted_layer(model, op));
}

Range held_by(const Tensor& stored) {
  const Bounds<float> held = real_bounds_of(stored);
  return {held.low, held.high};
}

/// Rounding leaves less than a third of a step, on average. Equalization changes weights too, but ruins
/// nothing.
bool are_other_weights(const Measured& stage, Place tensor, const Tensor& stored) {
  if (stage.optimized || stored.type != TensorType::INT8 || stored.quantization.scales.empty() ||
      find_damage(stage.measurements, {}).empty()) {
    return false;
  }
  const std::span<const float> reals =
      constant_floats(stage.prepared.subgraphs[tensor.subgraph], tensor.index);
  const std::vector<float> held = real_weights(stage.deployed->model.subgraphs[tensor.subgraph], stored);
  const double step = std::ranges::max(stored.quantization.scales);
  return held.size() == reals.size() && simd::error_sums(reals.data(), held.data(), held.size()).noise >
                                            step * step * static_cast<double>(held.size());
}

Reason reason_for_weights(const Measured& stage, const Loss& loss, Place tensor, const Tensor& stored) {
  const Model& model = stage.prepared;
  if (are_other_weights(stage, tensor, stored)) {
    return {"they differ from the float model's by far more than rounding",
            "Check that the quantized file was made from this float model, and not from other weights."};
  }
  if (is_packed(stored.type)) {
    return {fmt::format("they have only {} bits", element_bits(stored.type)), std::string(int4_help)};
  }
  if (const double shifted = loss.shifted_share.value_or(0); shifted >= 0.5) {
    return {fmt::format("their rounding errors add up, so {:.0f}% of the layer's error is a constant offset "
                        "in each channel",
                        100 * shifted),
            "Use bias correction or quantization-aware training. More calibration data or 16-bit activations "
            "will not help."};
  }
  const std::span<const float> reals = constant_floats(model.subgraphs[tensor.subgraph], tensor.index);
  const size_t zeros =
      std::ranges::count(integers_of(constant_value(stored)), stored.quantization.zero_points.front());
  const size_t lost = zeros - std::min<size_t>(zeros, std::ranges::count(reals, 0.0F));
  const std::string cause =
      fmt::format("they span {}, and {:.0f}% of them round to zero", range_text(range_of(reals)),
                  100 * static_cast<double>(lost) / static_cast<double>(reals.size()));
  const Operator& reader = model.op(operator_at(model, tensor));
  if (reader.input(table_input_of(reader)) == tensor.index && stored.quantization.scales.size() == 1) {
    return {
        cause + " with one scale for all rows",
        "Clip the rows that stand out, even if the data never looks them up, or keep the lookup in int16 or "
        "float. With --activations dynamic, each row of an embedding has a scale of its own."};
  }
  if (loss.is_in_other_constant) {
    return {cause, "Use int16 or float there, or quantization-aware training."};
  }
  const bool takes_more_scales =
      std::ranges::any_of(definition_of(reader).quantization.weights,
                          [](const WeightsInput& use) { return use.channel_axis != absent; });
  if (stored.quantization.scales.size() == 1 && takes_more_scales) {
    return {cause + " with one scale for all channels",
            "Quantize the weights per channel, if the target supports that."};
  }
  return {cause,
          "Use cross-layer equalization or quantization-aware training. More calibration data or 16-bit "
          "activations will not help."};
}

std::string outlier_help(const Model& model) {
  return worded_for(model, {.general = "Clip or compress the outliers, with ReLU6 inside the model or a "
                                       "logarithm at an input, and fine-tune.",
                            .pytorch = "Keep these layers in int16 or float. Do not clamp the outliers "
                                       "without fine-tuning, because the network may depend on them."});
}

Reason reason_for_activation(const Model& model, const TensorProfile& values, const Tensor& stored) {
  const Range seen = values.range();
  const Range held = held_by(stored);
  const double width = double{held.high} - held.low;
  const double step = stored.quantization.scales.front();
  const double filling = (double{seen.high} - seen.low) / width;
  if (filling < least_filling && (seen.low > seen.high - seen.low || -seen.high > seen.high - seen.low)) {
    return {fmt::format("its values span {}, but a range must include zero, which leaves them {}",
                        range_text(seen), levels_text(filling * width / step)),
            "Take the offset out of the model, and apply it in the application."};
  }
  if (filling < least_filling) {
    return {fmt::format("its range is {}, but its values span only {} and get {}", range_text(held),
                        range_text(seen), levels_text(filling * width / step)),
            "Check that the calibration data has no outliers, and is preprocessed as the real input is."};
  }
  const float most = values.magnitude_holding(bulk);
  if (most < least_filling * std::max(-held.low, held.high)) {
    return {fmt::format("outliers stretch its range to {}. Yet {:.0f}% of its nonzero values are under "
                        "{:.3g} in magnitude, and {:.0f}% round to zero",
                        range_text(held), 100 * bulk, most,
                        100 * values.share_below(static_cast<float>(step / 2))),
            outlier_help(model)};
  }
  return {fmt::format(
              "its values fill its range of {}, and a step of {:.3g} is too coarse for the layers after it",
              range_text(held), step),
          "Use int16 or float there, or quantization-aware training."};
}

Reason reason_for(const Measured& stage, const Loss& loss, Place tensor) {
  const Tensor& stored = *roundings_of(stage.prepared, *stage.deployed).at(tensor);
  if (stored.is_constant()) {
    return reason_for_weights(stage, loss, tensor, stored);
  }
  const TensorProfile& values = stage.profile->tensors[tensor];
  if (loss.source == Loss::Source::clipping) {
    return {fmt::format("its values span {}, but its range is only {}", range_text(values.range()),
                        range_text(held_by(stored))),
            "Calibrate on samples that reach the extremes of real use, and that are preprocessed in the same "
            "way."};
  }
  const Place writer = writer_of(stage.prepared, tensor);
  if (writer.exists() && writer.subgraph == loss.output.subgraph &&
      definition_of(stage.prepared.op(writer)).quantization.form == IntegerForm::fixed_output) {
    const double step = stored.quantization.scales.front();
    return {fmt::format("its values span {}, and the operator's fixed output scale of {:.3g} gives them {}",
                        range_text(values.range()), step,
                        levels_text((values.range().high - values.range().low) / step)),
            "End the model before this operator, so that it outputs the logits. Check too that the model is "
            "trained."};
  }
  return reason_for_activation(stage.model, values, stored);
}

std::string_view where_lost_text(const Loss& loss) {
  if (loss.source == Loss::Source::weights) {
    return "in the weights";
  }
  return loss.source == Loss::Source::clipping ? "in clipped activations" : "in the rounding of activations";
}

void explain_arithmetic(const Measured& stage, const Loss& loss, Finding& finding) {
  finding.detail +=
      ". Rounding the weights and activations does not explain that, so the loss is in the integer kernels";
  finding.help = "If another tool quantized the model, check that it was made from this same float model.";
  if (loss.noisiest_kernel.exists()) {
    const Model& model = stage.deployed->model;
    finding.detail += fmt::format(". The one that loses the most is the {} of {}",
                                  printable(name_of(model.op(loss.noisiest_kernel))),
                                  quoted_layer(model, loss.noisiest_kernel));
    finding.location = {.op = model.op(loss.noisiest_kernel).origin};
    if (!has_quantized_activations(model)) {
      finding.help =
          "Keep the layer in float, or let --fix equalize its channels. It quantizes its whole input with "
          "one scale at run time, so a few large values ruin the rest.";
    }
  }
}

}  // namespace

void explain_loss(const Measured& stage, const Loss& loss, bool is_all, Finding& finding) {
  if (loss.source == Loss::Source::arithmetic) {
    explain_arithmetic(stage, loss, finding);
    return;
  }
  const std::string whose =
      stage.measurements.outputs.size() > 1 ? " of " + output_text(stage, loss.output) : "";
  finding.detail += fmt::format(". {} signal{} is lost {}", is_all ? "The" : "Apart from that, the", whose,
                                where_lost_text(loss));
  const Quality& source = loss.source == Loss::Source::weights ? loss.weights_alone : loss.activations_alone;
  if (loss.culprits.empty() || loss.culprits.front().alone.db > source.db + negligible_db) {
    finding.detail += ". No single tensor stands out";
    if (stage.optimized && stage.config.scheme.weights.bits < 8 && loss.source == Loss::Source::weights) {
      finding.help = int4_help;
      return;
    }
    finding.help = "Use more bits throughout, or quantization-aware training.";
    return;
  }

  const Model& model = stage.prepared;
  const Culprit& worst = loss.culprits.front();
  const Reason reason = reason_for(stage, loss, worst.tensor);
  finding.detail += fmt::format(
      ". {} {}: {}",
      loss.is_spread ? "The loss is spread over many layers, and is greatest in" : "Most is lost in",
      culprit_text(model, worst.tensor), reason.cause);
  std::vector<std::string> names;  // A layer may have several operators of one type.
  for (const Culprit& culprit : loss.culprits) {
    if (std::string name = culprit_text(model, culprit.tensor); std::ranges::count(names, name) == 0) {
      names.push_back(std::move(name));
    }
  }
  if (names.size() > 1) {
    finding.detail += ". Less is lost in " + listed(std::span(names).subspan(1));
  }
  finding.help = reason.help;
  const Place op = operator_at(model, worst.tensor);
  finding.location = {.op = op.exists() ? model.op(op).origin : Place{},
                      .tensor = model.tensor(worst.tensor).origin};
}

}  // namespace tqlint
