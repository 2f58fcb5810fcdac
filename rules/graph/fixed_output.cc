#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "lint/producer.h"
#include "lint/rule.h"
#include "ops/table.h"
#include "rules/support/mismatches.h"
#include "rules/support/operators.h"

namespace tqlint::fixed_output_rule {
namespace {

constexpr std::string_view logistic_failure = "output->params.scale == 1. / 256 was not true.";

/// An int8 probability below 1/512 rounds to 0, so beyond this many entries the average one does.
constexpr int widest_softmax = 512;

struct Mismatch {
  Place op;
  Affine stored;
  Affine needed;
  bool is_refused = false;
};

std::optional<Affine> prescribed(const QuantizationTraits& traits, TensorType type) {
  constexpr int uint8_offset = 128;
  switch (type) {
    case TensorType::INT8:
      return traits.fixed_int8;
    case TensorType::UINT8:
      return Affine{traits.fixed_int8.scale, traits.fixed_int8.zero_point + uint8_offset};
    case TensorType::INT16:
      return traits.int16 ? std::optional(traits.fixed_int16) : std::nullopt;
    default:
      return std::nullopt;
  }
}

/// LiteRT's 8-bit TANH and LOGISTIC are tables, which it builds for any parameters that it does not check.
bool kernel_refuses(OpCode code, TensorType type, Affine stored, Affine needed) {
  if (type == TensorType::INT16) {
    return true;
  }
  switch (code) {
    case OpCode::TANH:
      return false;
    case OpCode::LOGISTIC:
      return stored.scale != needed.scale;
    case OpCode::SOFTMAX:
      return type == TensorType::INT8;
    default:
      return true;
  }
}

std::optional<Mismatch> mismatch_at(const Model& model, Place place) {
  const Operator& op = model.op(place);
  const QuantizationTraits& traits = definition_of(op).quantization;
  if (traits.form != IntegerForm::fixed_output || op.input(0) == absent || op.outputs.empty()) {
    return std::nullopt;
  }
  const Tensor& output = model.tensor({place.subgraph, op.outputs.front()});
  const std::optional<Affine> stored = affine_in(output);
  const std::optional<Affine> needed = prescribed(traits, output.type);
  if (!stored || !needed || model.tensor({place.subgraph, op.input(0)}).type != output.type) {
    return std::nullopt;
  }
  const float tolerance = op.code == OpCode::SOFTMAX || op.code == OpCode::TANH ? 0.001F * needed->scale : 0;
  if (stored->zero_point == needed->zero_point && std::abs(stored->scale - needed->scale) <= tolerance) {
    return std::nullopt;
  }
  return Mismatch{place, *stored, *needed, kernel_refuses(op.code, output.type, *stored, *needed)};
}

std::optional<Finding> wrong_parameters(const Imported& stage) {
  const Model& model = stage.model;
  const auto [mismatches, places] = mismatches_in(model, mismatch_at);
  if (mismatches.empty()) {
    return std::nullopt;
  }
  const Mismatch worst = std::ranges::max(mismatches, {}, &Mismatch::is_refused);
  Finding finding{
      .severity = worst.is_refused ? Severity::error : Severity::warning,
      .message = fmt::format("the output of {}{} has {}, but must have scale 1/{} and zero point {}",
                             operator_text(model, worst.op), and_more(places.size(), "operator"),
                             affine_text(worst.stored), 1 / worst.needed.scale, worst.needed.zero_point),
      .detail = fmt::format(
          ". {}",
          worst.is_refused
              ? "LiteRT refuses to run it"
              : "LiteRT loads it, but fixed-point kernels such as TFLite Micro's assume the required values"),
      .help =
          "Keep the required scale and zero point, and add a QUANTIZE after the operator if the next one "
          "needs others. tqlint does so when it quantizes the float model:\n"
          "  tqlint FLOAT.tflite --data SAMPLES -o INT8.tflite",
      .location = {.op = worst.op},
      .covers = places,
  };
  if (worst.is_refused && model.op(worst.op).code == OpCode::LOGISTIC && worst.needed.scale == 1.F / 256) {
    finding.explains = {std::string(logistic_failure)};
  }
  return finding;
}

std::optional<Finding> vanishing_probabilities(const Imported& stage) {
  const Model& model = stage.model;
  const std::vector<Place> wide = operators_where(model, [](const Subgraph& graph, const Operator& op) {
    if (op.code != OpCode::SOFTMAX || op.outputs.empty()) {
      return false;
    }
    const Tensor& output = graph.tensors[op.outputs.front()];
    return output.type == TensorType::FLOAT32 && !output.shape.empty() &&
           output.shape.back() > widest_softmax;
  });
  if (wide.empty() || stage.config.scheme.activations != TensorType::INT8) {
    return std::nullopt;
  }
  const Place first = wide.front();
  const int entries = model.tensor({first.subgraph, model.op(first).outputs.front()}).shape.back();
  return Finding{
      .severity = Severity::note,
      .message = fmt::format("in int8, every probability below 1/512 becomes 0, in a softmax of {}",
                             counted(entries, "entry", "entries")),
      .detail = fmt::format(". That is {}{}", operator_text(model, first), and_more(wide.size(), "operator")),
      .help = "That does no harm if only the few likeliest entries matter. " +
              worded_for(model, {.general = "If the small ones do, end the model at the logits.",
                                 .keras = "If the small ones do, end the model at the logits:\n"
                                          "  keras.layers.Dense(classes, activation=None)"}),
      .location = {.op = first},
  };
}

std::vector<Finding> check(const Imported& stage) {
  return those_found({wrong_parameters(stage), vanishing_probabilities(stage)});
}

}  // namespace

Rule rule() {
  return {
      .id = "fixed-output",
      .summary = "An operator needs a fixed output scale",
      .page = {.detects =
                   "In a quantized file, a LOGISTIC, SOFTMAX, TANH, L2_NORMALIZATION or LOG_SOFTMAX whose "
                   "output lacks the required scale and zero point: an error if LiteRT refuses it, and else "
                   "a warning. In a float file, a SOFTMAX over more than 512 entries is a note. With so "
                   "many, the average probability rounds to 0 in int8.",
               .hurts =
                   "The kernels are written for one output range. For int8 LOGISTIC and SOFTMAX the step "
                   "is 1/256, so a probability below 1/512 becomes 0 and the highest is 255/256.",
               .example = "Quantization-aware training with a learned range after a sigmoid.",
               .remedy = "Rescale after the operator, and leave its own output alone. Output the logits if "
                         "small probabilities matter."},
      .messages = {logistic_failure, "output->params.scale == 1. / 256",
                   "CheckedLog2(output->params.scale, &output_scale_log2_rounded)",
                   ("cc:88 output->params.zero_point != ... "
                    "SOFTMAX|LOGISTIC|TANH|LOG_SOFTMAX|L2_NORMALIZATION ... failed to prepare"),
                   ("cc:88 output->params.scale != ... SOFTMAX|LOGISTIC|TANH|LOG_SOFTMAX|L2_NORMALIZATION "
                    "... failed to prepare"),
                   "output->params.scale not near ... failed to prepare"},
      .command = {"QUANTIZED.tflite"},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::fixed_output_rule
