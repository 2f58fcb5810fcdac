#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "lint/context.h"
#include "model/options.h"
#include "ops/table.h"
#include "rewrite/constant_values.h"
#include "rules/support/operators.h"
#include "rules/support/suspects.h"

namespace tqlint::bias_overflow_rule {
namespace {

struct Overflow {
  Place op;
  Place bias;
  size_t channels = 0;
  double wanted = 0;  ///< Of the channel that is off by the most.
  double stored = 0;
};

/// A bias that is stuck at an end of int32, and so is off by more than a step of the layer's output.
Overflow overflow_of(const Model& model, const Roundings& roundings, Place op, const WeightsInput& use) {
  Overflow overflow{.op = op,
                    .bias = {op.subgraph, use.bias == absent ? absent : model.op(op).input(use.bias)}};
  const auto bias = roundings.find(overflow.bias);
  const auto output = model.op(op).outputs.empty()
                          ? roundings.end()
                          : roundings.find({op.subgraph, model.op(op).outputs.front()});
  if (bias == roundings.end() || output == roundings.end() || bias->second->type != TensorType::INT32) {
    return overflow;
  }
  const std::span<const float> reals = constant_floats(model.subgraphs[op.subgraph], overflow.bias.index);
  const std::vector<float>& scales = bias->second->quantization.scales;
  for (size_t i = 0; i < reals.size(); ++i) {
    const double integer = bias->second->data.as<int32_t>()[i];
    const double stored = integer * scales[i % scales.size()];
    const double error = std::abs(reals[i] - stored);
    if (std::abs(integer) < std::numeric_limits<int32_t>::max() ||
        error <= output->second->quantization.scales.front()) {
      continue;
    }
    ++overflow.channels;
    if (error > std::abs(overflow.wanted - overflow.stored)) {
      overflow.wanted = reals[i];
      overflow.stored = stored;
    }
  }
  return overflow;
}

std::optional<Finding> clipped_biases(const Measured& stage) {
  const Model& model = stage.prepared;
  const Roundings roundings = roundings_of(model, *stage.deployed);
  std::vector<Overflow> found;
  for (const Place place : operator_places(model)) {
    for (const WeightsInput& use : definition_of(model.op(place)).quantization.weights) {
      if (const Overflow overflow = overflow_of(model, roundings, place, use); overflow.channels > 0) {
        found.push_back(overflow);
      }
    }
  }
  if (found.empty()) {
    return std::nullopt;
  }
  const Overflow& first = found.front();
  Finding finding = suspect(stage, first.op, {.is_worth_a_note = true});
  for (const Overflow& overflow : found) {
    finding.suspects.tensors.push_back(overflow.bias);
  }
  finding.message = fmt::format("the bias of {}{} overflows int32 in {}, whose weights are nearly zero",
                                quoted_layer(model, first.op), and_more(found.size(), "layer"),
                                counted(first.channels, "channel"));
  finding.detail = fmt::format(": {:.3g} is stored as {:.3g}", first.wanted, first.stored);
  finding.help =
      "Quantize with tqlint or a current TensorFlow converter. Both widen such a channel's weight scale "
      "until its bias fits.";
  return finding;
}

/// LiteRT's optimized kernel adds in 32 bits unless it is told otherwise. The output's range shows how large
/// the sums were in calibration.
bool sums_wrap(const Subgraph& graph, const Operator& op) {
  if (op.code != OpCode::FULLY_CONNECTED || op.input(0) == absent || op.input(1) == absent ||
      op.input(2) != absent || op.outputs.empty() ||
      options_of<schema::FullyConnectedOptionsT>(op).quantized_bias_type == TensorType::INT64) {
    return false;
  }
  const Tensor& data = graph.tensors[op.input(0)];
  const Tensor& weights = graph.tensors[op.input(1)];
  const std::optional<Affine> input = affine_in(data);
  const std::optional<Affine> output = affine_in(graph.tensors[op.outputs.front()]);
  if (data.type != TensorType::INT16 || !input || !output || !weights.is_quantized()) {
    return false;
  }
  const double step = static_cast<double>(input->scale) * std::ranges::max(weights.quantization.scales);
  return output->scale / step * std::numeric_limits<int16_t>::max() > std::numeric_limits<int32_t>::max();
}

std::optional<Finding> wrapped_sums(const Prepared& stage) {
  const Model& model = stage.deployed->model;
  const std::vector<Place> layers = operators_where(model, sums_wrap);
  if (layers.empty() || !traits_of(stage.config.device).has_xnnpack) {
    return std::nullopt;
  }
  return Finding{.message = fmt::format(
                     "the 16x8 dense layer {}{} has no bias, so LiteRT's default kernel accumulates in 32 "
                     "bits, and its largest sums overflow",
                     quoted_layer(model, layers.front()), and_more(layers.size(), "layer")),
                 .detail = ". tqlint measures with the reference kernel, whose sums do not",
                 .help = "Give the layer an int64 bias of zeros, as quantizing with tqlint does.",
                 .location = {.op = model.op(layers.front()).origin}};
}

std::vector<Finding> check_linted(const Prepared& stage) {
  const bool is_linted = stage.deployed->kind == DeployedModel::Kind::linted;
  return is_linted ? those_found({wrapped_sums(stage)}) : std::vector<Finding>();
}

std::vector<Finding> check_quantized(const Measured& stage) {
  return those_found({clipped_biases(stage), wrapped_sums(stage)});
}

}  // namespace

Rule rule() {
  return {
      .id = "bias-overflow",
      .summary = "A bias or a layer's sums do not fit int32",
      .page = {.detects =
                   "A bias that is clamped to the limits of int32, and so is off by more than one step of "
                   "its layer's output. It is an error if that alone damages an output, and otherwise a "
                   "note. For LiteRT, a 16x8 dense layer with no bias is an error if its sums can overflow "
                   "int32. tqlint's own quantizer avoids both, and only `tqlint compare` finds the first.",
               .hurts = "A bias's scale is the input scale times the weight scale. With tiny weights, an "
                        "ordinary bias no longer fits, and the channel is wrong for every sample. A sum that "
                        "overflows changes its sign, with no message.",
               .example = "A batch normalization whose gain has decayed to 1e-9, folded into a convolution.",
               .remedy =
                   "Widen that channel's weight scale, as tqlint and TensorFlow's current converter do."},
      .messages = {"Quantization error is too large for bias tensor quantization."},
      .command = {"compare FLOAT QUANTIZED", {{"data", "DATA"}}},
      .checks = {Check{check_quantized}, Check{check_linted}},
  };
}

}  // namespace tqlint::bias_overflow_rule
