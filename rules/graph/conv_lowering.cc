#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.h"
#include "lint/context.h"
#include "lint/producer.h"
#include "lint/rule.h"
#include "rewrite/lowered_convolution.h"
#include "rules/support/operators.h"
#include "rules/support/source_checks.h"

namespace tqlint::conv_lowering_rule {
namespace {

constexpr std::string_view channel_failure = "input->dims->data[3] != filter->dims->data[3]";

std::string spelling(const Model& model, const LoweredConvolution& layer) {
  std::vector<std::string> names;
  names.reserve(layer.operators.size());
  for (const int index : layer.operators) {
    names.push_back(name_of(model.op({layer.convolution.subgraph, index})));
  }
  return listed(names);
}

std::vector<Place> places_of(std::span<const LoweredConvolution> layers) {
  std::vector<Place> places;
  for (const LoweredConvolution& layer : layers) {
    for (const int index : layer.operators) {
      places.push_back({layer.convolution.subgraph, index});
    }
  }
  return places;
}

/// Where an open size kept each layer from being folded, `dynamic-shape` has the same cause and remedy.
std::vector<SameCause> causes_of(const Model& model, std::span<const LoweredConvolution> layers) {
  const auto has_open_size = [&](const LoweredConvolution& layer) {
    const int subgraph = layer.convolution.subgraph;
    const int input = model.op({subgraph, layer.operators.front()}).input(0);
    return input != absent && std::ranges::count(model.tensor({subgraph, input}).shape_signature, -1) > 0;
  };
  return std::ranges::all_of(layers, has_open_size) ? anywhere({"dynamic-shape"}) : std::vector<SameCause>();
}

std::string dilated_text(const Model& model, const LoweredConvolution& layer) {
  const std::string name = quoted_layer(model, layer.convolution);
  return layer.dilation.empty() ? name
                                : fmt::format("{} (dilation {})", name, fmt::join(layer.dilation, "x"));
}

Finding dilated_finding(const Model& model, std::span<const LoweredConvolution> layers) {
  const LoweredConvolution& first = layers.front();
  std::vector<std::string> others;
  for (const LoweredConvolution& layer : layers.subspan(1)) {
    others.push_back(dilated_text(model, layer));
  }
  return {
      .severity = Severity::warning,
      .message =
          fmt::format("the {} layer {} became {} operators in place of one dilated convolution",
                      first.is_1d ? "Conv1D" : "Conv2D", dilated_text(model, first), first.operators.size()),
      .detail = ": " + spelling(model, first) + (others.empty() ? "" : ". So did " + listed_briefly(others)),
      .help =
          "This form is rounded twice, and accelerators reject it because its batch is above 1. With fixed "
          "sizes, a current converter writes one convolution. " +
          fix_sizes_help(model),
      .location = {.op = first.convolution},
      .covers = places_of(layers),
      .superseded_by = causes_of(model, layers),
  };
}

Finding plain_finding(const Model& model, std::span<const LoweredConvolution> layers) {
  const LoweredConvolution& first = layers.front();
  return {
      .severity = Severity::note,
      .message = "a Conv1D runs as a 2-D convolution, which needs no change",
      .detail = fmt::format(". The layer {}{} became {}", quoted_layer(model, first.convolution),
                            and_more(layers.size(), "layer"), spelling(model, first)),
      .help =
          "The format has no 1-D convolution, and the reshapes lose nothing. On "
          "TFLite Micro, register these operators too.",
      .location = {.op = first.convolution},
      .covers = places_of(layers),
  };
}

/// 1 for an ordinary convolution, and for any other operator.
int groups_of(const Subgraph& graph, const Operator& op) {
  if (op.code != OpCode::CONV_2D || op.input(0) == absent || op.input(1) == absent) {
    return 1;
  }
  const Shape& input = graph.tensors[op.input(0)].shape;
  const Shape& filter = graph.tensors[op.input(1)].shape;
  const bool divides = input.size() == 4 && filter.size() == 4 && filter[3] > 0 && input[3] % filter[3] == 0;
  return divides ? input[3] / filter[3] : 1;
}

Finding grouped_finding(const Model& model, const std::vector<Place>& layers) {
  constexpr int grouped_version = 6;
  const Place first = layers.front();
  return {
      .severity = Severity::note,
      .message = fmt::format("{}{} has {} groups, which needs TensorFlow Lite {} or later",
                             operator_text(model, first), and_more(layers.size(), "layer"),
                             groups_of(model.subgraphs[first.subgraph], model.op(first)),
                             to_string(first_release(OpCode::CONV_2D, grouped_version).value_or(Release{}))),
      .help =
          "Older runtimes and some accelerators lack grouped convolution. " +
          worded_for(
              model,
              {.general = "For those, split the channels, convolve each group and concatenate the results.",
               .onnx2tf = "For those, have onnx2tf write one convolution for each group:\n"
                          "  onnx2tf -i model.onnx --disable_group_convolution"}),
      .explains = {std::string(channel_failure)},
      .location = {.op = first},
      .covers = layers,
  };
}

std::vector<Finding> check(const Imported& stage) {
  std::vector<LoweredConvolution> dilated;
  std::vector<LoweredConvolution> plain;
  for (LoweredConvolution& layer : find_lowered_convolutions(stage.model)) {
    (layer.is_dilated ? dilated : plain).push_back(std::move(layer));
  }
  const std::vector<Place> grouped = operators_where(
      stage.model, [](const Subgraph& graph, const Operator& op) { return groups_of(graph, op) > 1; });

  std::vector<Finding> findings;
  if (!dilated.empty()) {
    findings.push_back(dilated_finding(stage.model, dilated));
  }
  if (!plain.empty()) {
    findings.push_back(plain_finding(stage.model, plain));
  }
  if (!grouped.empty()) {
    findings.push_back(grouped_finding(stage.model, grouped));
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "conv-lowering",
      .summary = "A dilated, 1-D or grouped convolution is exported in a form that some targets reject",
      .page =
          {.detects =
               "A convolution between SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND, which is a warning. A Conv1D "
               "that is only wrapped in reshapes is a note, and so is a grouped convolution.",
           .hurts =
               "The dilated form has a batch above 1, so the Edge TPU and Ethos-U leave it to the CPU. Its "
               "bias and activation become a separate ADD, which rounds a second time. Its paddings fit only "
               "the input size of the export, so it fails on a resized input. TensorFlow 2.4 also "
               "stores impossible shapes for it: see `invalid-shape`. Older runtimes lack grouped "
               "convolution.",
           .example = "`keras.layers.Conv1D(8, 2, dilation_rate=2)` in a model with a dynamic batch size.",
           .remedy = "`--fix` folds the dilated form into one convolution. In the source, fix every input "
                     "size, the batch included, and convert with a current TensorFlow. For groups, use a "
                     "depthwise convolution, or split, convolve and concatenate."},
      .messages = {"'tf.Conv2D' op is neither a custom",
                   "Didn't find op for builtin opcode 'SPACE_TO_BATCH_ND'",
                   "final_dim_size % block_shape[dim] != 0",
                   "Group convolution currently not supported for hybrid kernel."},
      .general_messages = {"SPACE_TO_BATCH_ND|BATCH_TO_SPACE_ND failed to prepare|invoke",
                           "input->dims->data[3] != filter->dims->data[3]"},
      .checks = {Check{check}, source_check(check_source_dilation)},
  };
}

}  // namespace tqlint::conv_lowering_rule
