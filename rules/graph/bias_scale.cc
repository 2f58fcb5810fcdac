#include <algorithm>
#include <cmath>

#include "lint/rule.h"
#include "model/links.h"
#include "model/value.h"
#include "ops/table.h"
#include "rules/support/mismatches.h"
#include "rules/support/operators.h"
#include "target/device_types.h"

namespace tqlint::bias_scale_rule {
namespace {

constexpr std::string_view scale_failure = "scale_diff / output_scale <= 0.02 was not true.";

// In steps of the output.
constexpr double kernel_tolerance = 0.02;
constexpr double least_noticed = 0.5;
constexpr double least_damaging = 2;

struct Mismatch {
  Place op;
  int bias = absent;
  double stored = 0;
  double needed = 0;
  double steps = 0;  ///< How far the channel's result moves.
  bool is_refused = false;

  auto rank() const { return std::pair(is_refused, steps); }
};

/// A tensor with one scale has it for every channel.
double scale_of(const Tensor& tensor, size_t channel) {
  const std::vector<float>& scales = tensor.quantization.scales;
  return scales.empty() ? 0 : scales[std::min(channel, scales.size() - 1)];
}

bool is_integer_bias(const Tensor& tensor) {
  return tensor.is_constant() && tensor.extras == nullptr &&
         (tensor.type == TensorType::INT32 || tensor.type == TensorType::INT64);
}

/// The layer's worst channel, if it is off.
std::optional<Mismatch> mismatch_at(const Model& model, Place place) {
  const Operator& op = model.op(place);
  const std::vector<WeightsInput>& uses = definition_of(op).quantization.weights;
  if (uses.size() != 1 || uses.front().bias == absent || op.outputs.empty()) {
    return std::nullopt;
  }
  const WeightsInput& use = uses.front();
  if (op.input(use.data) == absent || op.input(use.weights) == absent || op.input(use.bias) == absent) {
    return std::nullopt;
  }
  const std::vector<Tensor>& tensors = model.subgraphs[place.subgraph].tensors;
  const Tensor& data = tensors[op.input(use.data)];
  const Tensor& weights = tensors[op.input(use.weights)];
  const Tensor& bias = tensors[op.input(use.bias)];
  const std::optional<Affine> input = affine_in(data);
  const std::optional<Affine> output = affine_in(tensors[op.outputs.front()]);
  if (!input || !output || !weights.is_quantized() || !is_integer_bias(bias)) {
    return std::nullopt;
  }
  const bool kernel_checks = weights.quantization.scales.size() == 1 &&
                             (op.code == OpCode::FULLY_CONNECTED || data.type == TensorType::UINT8);
  if (!kernel_checks && !bias.is_quantized()) {
    return std::nullopt;  // It claims no scale, and the kernel asks for none.
  }

  Mismatch worst;
  const std::vector<int64_t> values = integers_of(constant_value(bias));
  for (size_t channel = 0; channel < values.size(); ++channel) {
    Mismatch one{place, op.input(use.bias), scale_of(bias, channel),
                 input->scale * scale_of(weights, channel)};
    const double gap = std::abs(one.stored - one.needed) / output->scale;
    one.steps = gap * std::abs(static_cast<double>(values[channel]));
    one.is_refused = kernel_checks && gap > kernel_tolerance;
    worst = one.rank() > worst.rank() ? one : worst;
  }
  return worst.is_refused || worst.steps >= least_noticed ? std::optional(worst) : std::nullopt;
}

std::vector<Finding> check_scales(const Model& model) {
  const auto [mismatches, places] = mismatches_in(model, mismatch_at);
  if (mismatches.empty()) {
    return {};
  }
  const Mismatch worst = std::ranges::max(mismatches, {}, &Mismatch::rank);
  const size_t readers = links_of(model.subgraphs[worst.op.subgraph]).consumers[worst.bias].size();
  Finding finding{
      .severity = worst.is_refused || worst.steps >= least_damaging ? Severity::error : Severity::warning,
      .message = fmt::format(
          "the bias in {}{} has scale {:g}, but the input scale times the weight scale is {:g}",
          operator_text(model, worst.op), and_more(places.size(), "layer"), worst.stored, worst.needed),
      .detail = fmt::format(
          ". {}", worst.is_refused
                      ? "LiteRT refuses to run it"
                      : fmt::format("LiteRT runs it, with results off by up to {:.1f} steps", worst.steps)),
      .help = (readers > 1 ? fmt::format("{} layers share this bias, and each needs its own copy. ", readers)
                           : "") +
              "Quantize the float model with tqlint, which gives each bias the right scale:\n"
              "  tqlint FLOAT.tflite --data SAMPLES -o INT8.tflite",
      .location = {.op = worst.op, .tensor = {worst.op.subgraph, worst.bias}},
      .covers = places,
  };
  if (worst.is_refused) {
    finding.explains = {std::string(scale_failure)};
  }
  return {finding};
}

std::optional<Finding> check_axes(const Model& model, Target target) {
  std::vector<Place> strays = tensor_places(model);
  std::erase_if(strays, [&](Place place) {
    const Tensor& tensor = model.tensor(place);
    return !tensor.is_quantized() || tensor.shape.size() != 1 || tensor.quantization.axis == 0;
  });
  if (strays.empty()) {
    return std::nullopt;
  }
  const Tensor& first = model.tensor(strays.front());
  return Finding{
      .severity = traits_of(target).runs_micro ? Severity::warning : Severity::error,
      .message = fmt::format("'{}'{} has only one axis, but its quantized dimension is {}", first.name,
                             and_more(strays.size(), "tensor"), first.quantization.axis),
      .detail = ". TFLite Micro runs such a file, and LiteRT refuses to load it",
      .help =
          "An early converter wrote this. For LiteRT, quantize the float model again. For a microcontroller, "
          "pass --target micro.",
      .explains = {fmt::format("quantized_dimension must be in range [0, 1). Was {}.",
                               first.quantization.axis)},
      .location = {.tensor = strays.front()}};
}

std::vector<Finding> check(const Imported& stage) {
  std::vector<Finding> findings = check_scales(stage.model);
  if (std::optional<Finding> stray = check_axes(stage.model, stage.config.device.target)) {
    findings.push_back(std::move(*stray));
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "bias-scale",
      .summary = "A bias's scale is not the input scale times the weight scale",
      .page = {.detects = "In a quantized file, a bias whose scale is not the input scale times the weight "
                          "scale. It is an error if LiteRT rejects it or a result is off by 2 steps or more, "
                          "and a warning from half a step. Half a step is enough to change how a value "
                          "rounds. The 2 steps are a chosen default, which allows for the rounding of "
                          "different kernels. A bias whose quantized dimension does not exist "
                          "is an error too, or a warning for TFLite Micro, which runs it.",
               .hurts = "Kernels add the stored integers without rescaling. Uint8 layers and per-tensor "
                        "FULLY_CONNECTED refuse a gap of over 0.02 output steps; the others add the wrong "
                        "amount. A tensor with a scale for each channel must also name the axis that they "
                        "lie along, and LiteRT does not load one whose axis is missing or of another length.",
               .example = "One all-zero bias that the converter shares among layers of different scales.",
               .remedy = "Give each layer its own copy of the bias, with its own scale. tqlint does."},
      .messages = {scale_failure, "quantized_dimension must be in range [0, 1). Was 3.",
                   "std::abs(input_product_scale - bias_scale) <= 1e-6",
                   "Channel mismatch between bias and weight tensors"},
      .command = {"QUANTIZED.tflite"},
      .checks = {Check{check}, compared_check(check_axes)},
  };
}

}  // namespace tqlint::bias_scale_rule
