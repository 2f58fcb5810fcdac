#include <fmt/ranges.h>

#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "rewrite/lowered_convolution.h"

namespace tqlint {
namespace {

std::string spelling(const Model& model, const LoweredConvolution& layer) {
  std::vector<std::string> names;
  for (const int index : layer.operators) {
    names.push_back(name_of(model.op({layer.convolution.subgraph, index})));
  }
  return listed(names);
}

std::vector<Place> places_of(const LoweredConvolution& layer) {
  std::vector<Place> places;
  for (const int index : layer.operators) {
    places.push_back({layer.convolution.subgraph, index});
  }
  return places;
}

Finding dilated_finding(const Model& model, const LoweredConvolution& layer) {
  const std::string rate =
      layer.dilation.empty() ? "dilated" : fmt::format("dilation {}", fmt::join(layer.dilation, "x"));
  return {
      .severity = Severity::warning,
      .message =
          fmt::format("the {} layer {} ({}) became {} operators in place of one dilated convolution: {}",
                      layer.is_1d ? "Conv1D" : "Conv2D", quoted_layer(model, layer.convolution), rate,
                      layer.operators.size(), spelling(model, layer)),
      .help =
          "This form quantizes, but it moves time steps or pixels into the batch axis, which accelerators do "
          "not "
          "take, and it rounds twice. A current converter folds it into one CONV_2D when every size is "
          "fixed:\n"
          "  keras.Input(shape, batch_size=1)",
      .location = {.op = layer.convolution},
      .covers = places_of(layer),
  };
}

Finding plain_finding(const Model& model, const LoweredConvolution& first, size_t count) {
  const std::string others = count > 1 ? fmt::format(", as did {} more", count - 1) : "";
  return {
      .severity = Severity::note,
      .message = fmt::format("the Conv1D layer {} became {}{}", quoted_layer(model, first.convolution),
                             spelling(model, first), others),
      .help =
          "Nothing needs changing: the format has no 1-D convolution, and the reshapes lose nothing. On "
          "TFLite "
          "Micro, register these operators too.",
      .location = {.op = first.convolution},
      .covers = places_of(first),
  };
}

std::vector<Finding> check(const Subject& subject) {
  std::vector<Finding> findings;
  std::vector<LoweredConvolution> plain;
  for (LoweredConvolution& layer : find_lowered_convolutions(subject.model)) {
    if (layer.is_dilated) {
      findings.push_back(dilated_finding(subject.model, layer));
    } else {
      plain.push_back(std::move(layer));
    }
  }
  if (!plain.empty()) {
    findings.push_back(plain_finding(subject.model, plain.front(), plain.size()));
  }
  return findings;
}

}  // namespace

Rule conv_lowering_rule() {
  return {
      .id = "conv-lowering",
      .summary = "One convolution layer became several operators",
      .page =
          {.detects =
               "A convolution between SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND, which is a warning for each "
               "layer; and a Conv1D that is only wrapped in reshapes, which is one note for all of them.",
           .hurts =
               "The dilated form has a batch above 1, so the Edge TPU and Ethos-U leave it to the CPU. Its "
               "bias and activation become a separate ADD, which rounds a second time. TensorFlow 2.4 also "
               "stores impossible shapes for it: see `invalid-shape`.",
           .example = "`keras.layers.Conv1D(8, 2, dilation_rate=2)` in a model with an open batch size.",
           .remedy = "Fix every input size, the batch included, and convert with a current TensorFlow."},
      .messages = {"'tf.Conv2D' op is neither a custom op nor a flex op",
                   "Didn't find op for builtin opcode 'SPACE_TO_BATCH_ND'"},
      .check = check,
  };
}

}  // namespace tqlint
