#include "rewrite/pad_constant.h"

#include <cmath>

#include "lint/context.h"
#include "lint/producer.h"
#include "rules/support/operators.h"
#include "rules/support/suspects.h"

namespace tqlint::pad_constant_rule {
namespace {

std::string help_for(const Prepared& stage, const PadConstant& pad) {
  if (!pad.only_loses_maxima || pad.value > 0) {
    return "Pad with a value within the data's own range.";
  }
  return worded_for(
      stage.model,
      {.general = "Pad with the lowest value that the data has, which after a ReLU is 0. Max pooling gives "
                  "the same result.",
       .keras =
           "Let the pooling layer do the padding, or pad with the data's lowest value (0 after a ReLU):\n"
           "  keras.layers.MaxPooling2D(3, 2, padding=\"same\")",
       .pytorch = "MaxPool2d's padding is exported as this constant. Pad explicitly with the data's lowest "
                  "value (0 after a ReLU):\n"
                  "  F.max_pool2d(F.pad(x, (1, 1, 1, 1), value=0.0), 3, 2)"});
}

std::vector<Finding> check(const Prepared& stage) {
  const Model& model = stage.prepared;
  const std::set<Place> rounded = rounded_tensors(stage);
  const auto padded = [&](const PadConstant& pad) {
    return Place{pad.pad.subgraph, model.op(pad.pad).outputs.front()};
  };
  std::vector<PadConstant> pads = find_pad_constants(model);
  std::erase_if(pads, [&](const PadConstant& pad) { return !rounded.contains(padded(pad)); });
  if (pads.empty()) {
    return {};
  }

  const PadConstant& first = pads.front();
  Finding finding = suspect(stage, first.pad, {.is_worth_a_note = true});
  for (const PadConstant& pad : pads) {
    finding.covers.push_back(model.op(pad.pad).origin);
    finding.suspects.tensors.push_back(padded(pad));
  }
  finding.message = fmt::format("{}{} pads with {:.3g}{}, and the padding shares one scale with the data",
                                quoted_layer(model, first.pad), and_more(pads.size(), "layer"), first.value,
                                first.only_loses_maxima && first.value < 0 ? " before max pooling" : "");
  finding.detail = fmt::format(
      ": {}", std::isinf(first.value)
                  ? "no int8 range can hold both"
                  : fmt::format("the int8 step would be {:.3g}, which is too coarse for the real values",
                                std::abs(first.value) / 255));
  finding.help = help_for(stage, first);
  return {finding};
}

}  // namespace

Rule rule() {
  return {
      .id = "pad-constant",
      .summary = "Padding with a huge value sets the scale of the data",
      .page =
          {.detects = "A PADV2 whose constant is infinite, or of magnitude 100 or more. Without data it is a "
                      "warning. With data it is an error if rounding the padded tensor alone damages an "
                      "output, and otherwise a note. Padding of 100 or more is taken to stand for infinity, "
                      "and not for a value that the data might have.",
           .hurts = "Padding does not rescale, so the constant and the data share one scale. Every real "
                    "value rounds to zero, and all that follows is constant.",
           .example =
               "PyTorch's `MaxPool2d(3, 2, padding=1)`, which importers write as padding with -3.4e38.",
           .remedy =
               "Before a max pool, `--fix` pads with zeros where no value is negative, and otherwise with "
               "a value just under the data's or with copies of the edges. In the source, pad with "
               "the lowest value of the data, or with 0 after a ReLU."},
      .checks = {Check{check, lacks_float_model}},
  };
}

}  // namespace tqlint::pad_constant_rule
