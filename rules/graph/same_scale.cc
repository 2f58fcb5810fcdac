#include <algorithm>
#include <cmath>

#include "lint/context.h"
#include "lint/rule.h"
#include "ops/support/encoding.h"
#include "ops/table.h"
#include "rules/support/mismatches.h"
#include "rules/support/operators.h"

namespace tqlint::same_scale_rule {
namespace {

constexpr std::string_view concatenation_failure = "t->params.scale != output->params.scale";

// In steps of the output.
constexpr double least_noticed = 0.5;
constexpr double least_damaging = 2;

struct Mismatch {
  Place op;
  int input = absent;
  Affine from;
  Affine to;
  double steps = 0;  ///< How far the worst stored value is misread.
  bool is_refused = false;
};

/// Whether LiteRT's kernel compares this input's parameters with the output's.
bool kernel_checks(const Operator& op, int input, TensorType type) {
  switch (op.code) {
    case OpCode::CONCATENATION:
      return type == TensorType::INT8;
    case OpCode::PADV2:
      return input == op.input(2);
    default:
      return definition_of(op).quantization.checks_scales;
  }
}

double misreading(Affine from, Affine to, TensorType type) {
  const auto steps_at = [&](double stored) {
    return std::abs(((stored - from.zero_point) * from.scale / to.scale) - (stored - to.zero_point));
  };
  return std::max(steps_at(bounds_of(type).low), steps_at(bounds_of(type).high));
}

bool needs_one_scale(const Operator& op, TensorType type) {
  // The uint8 CONCATENATION does rescale.
  return shares_scale(op) && (type == TensorType::INT8 || type == TensorType::INT16 ||
                              (type == TensorType::UINT8 && op.code != OpCode::CONCATENATION));
}

std::optional<Mismatch> mismatch_at(const Model& model, Place place) {
  const Operator& op = model.op(place);
  for (const int written : op.outputs) {
    const Tensor& output = model.tensor({place.subgraph, written});
    const std::optional<Affine> to = affine_in(output);
    if (!to || !needs_one_scale(op, output.type)) {
      continue;
    }
    for (const int read : op.inputs) {
      const Tensor* input = read == absent ? nullptr : &model.tensor({place.subgraph, read});
      const std::optional<Affine> from =
          input != nullptr && input->type == output.type ? affine_in(*input) : std::nullopt;
      if (!from || *from == *to) {
        continue;
      }
      const double steps = misreading(*from, *to, output.type);
      const bool is_refused = kernel_checks(op, read, output.type);
      if (is_refused || steps >= least_noticed) {
        return Mismatch{place, read, *from, *to, steps, is_refused};
      }
    }
  }
  return std::nullopt;
}

std::vector<Finding> check(const Imported& stage) {
  const Model& model = stage.model;
  const auto [mismatches, places] = mismatches_in(model, mismatch_at);
  if (mismatches.empty()) {
    return {};
  }
  const Mismatch worst = std::ranges::max(
      mismatches, {}, [](const Mismatch& one) { return std::pair(one.is_refused, one.steps); });
  Finding finding{
      .severity = worst.is_refused || worst.steps >= least_damaging ? Severity::error : Severity::warning,
      .message = fmt::format("{}{} does not rescale, but its input {} has {} and its output has {}",
                             operator_text(model, worst.op), and_more(places.size(), "operator"),
                             in_quotes(model.tensor({worst.op.subgraph, worst.input}).name),
                             affine_text(worst.from), affine_text(worst.to)),
      .detail = fmt::format(
          ". {}",
          worst.is_refused
              ? "LiteRT refuses to run it"
              : fmt::format("LiteRT's reference kernel runs it, and misreads values by up to {:.1f} steps",
                            worst.steps)),
      .help =
          "Give those tensors the same range, or add a QUANTIZE before the input. tqlint does so when it "
          "quantizes the float model:\n"
          "  tqlint FLOAT.tflite --data SAMPLES -o INT8.tflite",
      .location = {.op = worst.op},
      .covers = places,
  };
  if (worst.is_refused && model.op(worst.op).code == OpCode::CONCATENATION) {
    finding.explains = {std::string(concatenation_failure)};
  }
  return {finding};
}

}  // namespace

Rule rule() {
  return {
      .id = "same-scale",
      .summary = "An operator that cannot rescale has different scales on its two sides",
      .page = {.detects = "In a quantized file, an operator that only moves or picks values, and whose input "
                          "and output differ in scale or zero point. It is an error if LiteRT refuses it or "
                          "values are misread by 2 steps or more, and a warning from half a step. Half a "
                          "step is enough to change how a value rounds. The 2 steps are a chosen default, "
                          "which allows for the rounding of different kernels.",
               .hurts = "CONCATENATION, PACK and a few others refuse to run. The numbers in their message "
                        "mean nothing, because it prints floats as integers. Others, such as MAXIMUM and "
                        "RESHAPE, copy the stored integers and give wrong values.",
               .example = "Quantization-aware training with a fake-quant range on each branch of a "
                          "concatenation.",
               .remedy = "Give the tensors one range, or insert a QUANTIZE to rescale. Then check "
                         "`concat-range`, because the branch with the smaller range loses precision."},
      .messages = {concatenation_failure, "input->params.scale != output->params.scale",
                   "params.scale != <name> params.scale", "params.zero_point != output->params.zero_point",
                   "input->params.zero_point != op_context.output->params.zero_point",
                   "input->params.scale not near output->params.scale",
                   "input->params.scale - output->params.scale) <=",
                   "quantization parameters violate the same scale constraint",
                   "Invalid quantization params for op <op>", "Input and output quantisation must match.",
                   "Both Input quantization parameters must match OFM quantization parameters",
                   "The tensors <names> do not have the same quantization parameters",
                   "Tensor <name> can not be both quantized and unquantized",
                   "op has mismatched quantized axes of input and output"},
      .command = {"QUANTIZED.tflite"},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::same_scale_rule
