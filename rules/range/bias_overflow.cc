#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "lint/context.h"
#include "ops/table.h"
#include "rewrite/constant_values.h"
#include "rules/support/suspects.h"

namespace tqlint {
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

std::vector<Finding> check(const Subject& subject) {
  const Model& model = subject.prepared;
  const Roundings roundings = roundings_of(model, subject.quantized);
  std::vector<Overflow> found;
  for (const Place place : operator_places(model)) {
    for (const WeightsInput& use : definition_of(model.op(place)).quantization.weights) {
      if (const Overflow overflow = overflow_of(model, roundings, place, use); overflow.channels > 0) {
        found.push_back(overflow);
      }
    }
  }
  if (found.empty()) {
    return {};
  }
  const Overflow& first = found.front();
  Finding finding = suspect(subject, first.op, {.is_worth_a_note = true});
  for (const Overflow& overflow : found) {
    finding.suspicion.tensors.push_back(overflow.bias);
  }
  finding.message = fmt::format(
      "the bias of {}{} does not fit int32 in {}, whose weights are all but zero: {:.3g} is stored as {:.3g}",
      quoted_layer(model, first.op), others_text(found.size(), "layer"), counted(first.channels, "channel"),
      first.wanted, first.stored);
  finding.help =
      "Quantize with tqlint or a current TensorFlow converter. Both widen such a channel's weight scale "
      "until its bias fits.";
  return {finding};
}

}  // namespace

Rule bias_overflow_rule() {
  return {
      .id = "bias-overflow",
      .summary = "A dead channel pushes its bias beyond int32",
      .stage = Stage::quantized,
      .page = {.detects =
                   "A bias that is stored at an end of int32 and is off by more than a step of its "
                   "layer's output. It is an error if that alone damages an output, and otherwise a note. "
                   "It shows in `tqlint compare`: tqlint's own quantizer keeps every bias within 2^30.",
               .hurts =
                   "A bias's scale is the input's times the weights'. With tiny weights it is so small that "
                   "an ordinary bias is cut off, and the channel's output is wrong for every sample.",
               .example = "A batch normalization whose gain has decayed to 1e-9, folded into a convolution.",
               .remedy =
                   "Widen that channel's weight scale, as tqlint and TensorFlow's current converter do."},
      .messages = {"Quantization error is too large for bias tensor quantization."},
      .command = "tqlint compare FLOAT QUANTIZED --data DATA",
      .check = check,
  };
}

}  // namespace tqlint
