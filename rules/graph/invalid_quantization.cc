#include <algorithm>

#include "lint/rule.h"
#include "ops/table.h"
#include "rules/support/mismatches.h"
#include "rules/support/operators.h"

namespace tqlint::invalid_quantization_rule {
namespace {

struct Offset {
  Place op;
  int tensor = absent;
  int64_t zero_point = 0;
  bool is_honoured = false;
};

/// An operand of an integer convolution or dense layer that should be symmetric, and is not.
std::optional<Offset> offset_at(const Model& model, Place place) {
  const Operator& op = model.op(place);
  const std::vector<WeightsInput>& uses = definition_of(op).quantization.weights;
  if (uses.size() != 1 || uses.front().bias == absent || op.outputs.empty()) {
    return std::nullopt;
  }
  const int weights = op.input(uses.front().weights);
  const int data = op.input(uses.front().data);
  if (data == absent || !model.tensor({place.subgraph, data}).is_quantized()) {
    return std::nullopt;
  }
  for (const int index : {data, op.outputs.front(), weights}) {
    if (index == absent) {
      continue;
    }
    const Tensor& tensor = model.tensor({place.subgraph, index});
    const auto& points = tensor.quantization.zero_points;
    const auto stray = std::ranges::find_if(points, [](int64_t point) { return point != 0; });
    if (stray != points.end() && tensor.type == (index == weights ? TensorType::INT8 : TensorType::INT16)) {
      return Offset{place, index, *stray, op.code == OpCode::FULLY_CONNECTED && points.size() == 1};
    }
  }
  return std::nullopt;
}

std::vector<Finding> check(const Imported& stage) {
  const auto [offsets, places] = mismatches_in(stage.model, offset_at);
  if (offsets.empty()) {
    return {};
  }
  const Offset worst = std::ranges::min(offsets, {}, &Offset::is_honoured);
  const Place tensor{worst.op.subgraph, worst.tensor};
  return {{
      .severity = worst.is_honoured ? Severity::warning : Severity::error,
      .message = fmt::format("the {} {} of {}{} have zero point {}, and the format asks for 0",
                             name_of(stage.model.tensor(tensor).type),
                             stage.model.tensor(tensor).type == TensorType::INT8 ? "weights" : "activations",
                             operator_text(stage.model, worst.op), and_more(places.size(), "layer"),
                             worst.zero_point),
      .detail =
          fmt::format(". {}", worst.is_honoured ? "Optimized kernels and accelerators refuse or ignore it"
                                                : "The kernel refuses or ignores it"),
      .help = "Quantize them symmetrically, as tqlint does:\n"
              "  tqlint FLOAT.tflite --data SAMPLES -o INT8.tflite",
      .location = {.op = worst.op, .tensor = tensor},
      .covers = places,
  }};
}

}  // namespace

Rule rule() {
  return {
      .id = "invalid-quantization",
      .summary = "A tensor's scales or zero points are not of the form that its kernel takes",
      .page = {.detects = "In a quantized file, a convolution or dense layer whose int8 weights or int16 "
                          "activations have a zero point other than 0. It is only a warning for a dense "
                          "layer with one scale, which some kernels compute rightly.",
               .hurts = "A kernel refuses such a layer, or takes the zero point for 0 and gives wrong "
                        "results. Kernels also refuse an integer tensor with no scale, an activation with "
                        "several, and weights whose scales are not one for each output channel.",
               .example = "Asymmetric weights from PyTorch or ONNX, or a quantization-aware model whose "
                          "QUANTIZE was left with no scale.",
               .remedy = "Quantize the float model again, with symmetric weights and one scale for each "
                         "activation. tqlint does."},
      .messages = {"num_scales must be 1 for per-layer quantization, or 32 for per-axis quantization",
                   "Quantized dimension for tensor property and quantization parameters do not match.",
                   "QuantizationParam has 1 zero_point values and 16 scale values.",
                   "Mismatch between number of weight maxs|mins and channels",
                   "Quantization parameters has non-null scale but null zero_point.",
                   "quantization.type != kTfLiteAffineQuantization", "filter->params.zero_point ==|!= 0",
                   "unsupported zero-point value"},
      .general_messages = {"Tensor 33 has invalid quantization parameters."},
      .command = {"QUANTIZED.tflite"},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::invalid_quantization_rule
