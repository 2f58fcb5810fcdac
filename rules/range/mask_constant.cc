#include "rewrite/mask_constant.h"

#include <cmath>

#include "lint/context.h"
#include "lint/producer.h"
#include "rules/support/operators.h"
#include "rules/support/suspects.h"

namespace tqlint::mask_constant_rule {
namespace {

std::string consequence(float value) {
  if (std::isinf(value)) {
    return "int8 cannot hold that, so either the mask or the real logits are lost";
  }
  return fmt::format("the int8 step would be {:.3g}, so all the real logits round to nearly the same value",
                     std::abs(value) / 255);
}

std::vector<Finding> check(const Prepared& stage) {
  const Model& model = stage.prepared;
  const std::set<Place> rounded = rounded_tensors(stage);
  std::vector<MaskConstant> masks = find_mask_constants(model);
  std::erase_if(masks, [&](const MaskConstant& mask) {
    return !rounded.contains({mask.softmax.subgraph, mask.carriers.back()});
  });
  if (masks.empty()) {
    return {};
  }

  const MaskConstant& first = masks.front();
  Finding finding = suspect(stage, first.reader, {.is_worth_a_note = true});
  std::set<Place> softmaxes;
  for (const MaskConstant& mask : masks) {
    softmaxes.insert(mask.softmax);
    finding.covers.push_back(model.op(mask.softmax).origin);
    finding.suspects.tensors.push_back({mask.softmax.subgraph, mask.constant});
    for (const int carrier : mask.carriers) {
      finding.suspects.tensors.push_back({mask.softmax.subgraph, carrier});
    }
  }
  finding.message = fmt::format("a mask of {:.3g} reaches the {} of {}{} through {}", first.value,
                                model.op(first.softmax).code == OpCode::REDUCE_MAX ? "maximum" : "softmax",
                                quoted_layer(model, first.softmax), and_more(softmaxes.size(), "layer"),
                                name_of(model.op(first.reader)));
  finding.detail = fmt::format(": {}", consequence(first.value));
  finding.help = worded_for(
      stage.model,
      {.general = "Mask with a value about 20 below the lowest real logit, such as -30. The float result "
                  "stays the same.",
       .keras = "Mask with a value about 20 below the lowest real logit, which gives the same float result. "
                "Keras's Softmax and MultiHeadAttention use a huge value, so apply the mask yourself:\n"
                "  scores += (1 - mask) * -30.0",
       .pytorch = "If the mask comes from scaled_dot_product_attention or transformers, use --fix. In your "
                  "own attention code, mask with a value about 20 below the lowest real logit:\n"
                  "  scores = scores.masked_fill(~mask, lowest_logit - 20)"});
  return {finding};
}

}  // namespace

Rule rule() {
  return {
      .id = "mask-constant",
      .summary = "A huge attention mask sets the scale of the logits",
      .page = {.detects =
                   "A constant of magnitude 500 or more, or an infinite one, that masks the input of a "
                   "softmax or a maximum through ADD, SUB, MINIMUM or SELECT. Without data it is a warning. "
                   "With data it "
                   "is an error if rounding the masked logits alone damages an output, and otherwise a note. "
                   "From 500, an int8 step is about 2, which is coarse for logits.",
               .hurts = "The mask and the logits share one scale. With a mask of -1e9 one step is four "
                        "million, so all real logits round to the same value and attention becomes uniform.",
               .example = "`tf.nn.softmax(scores + (1 - mask) * -1e9)`.",
               .remedy =
                   "`--fix`, with data, replaces the constant with a smaller one. In the source, use a value "
                   "about 20 below the lowest real logit, which gives the same float result. Include padded "
                   "samples in the calibration data, or the mask's range is never seen."},
      .checks = {Check{check, lacks_float_model}},
      .advise_fix = advise_shrinking,
  };
}

}  // namespace tqlint::mask_constant_rule
