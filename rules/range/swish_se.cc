#include <algorithm>

#include "lint/context.h"
#include "lint/producer.h"
#include "ops/support/fused_activation.h"
#include "rewrite/constant_values.h"
#include "rewrite/graph_view.h"
#include "rules/support/suspects.h"

namespace tqlint::swish_se_rule {
namespace {

// How far below zero each function dips.
constexpr float swish_dip = 0.278F;
constexpr float hard_swish_dip = 0.375F;

/// A dip with fewer levels than this has lost its shape. In a small model, under one left 14.4 dB.
constexpr float least_levels = 2;

struct Swish {
  Place op;  ///< The HARD_SWISH, or the MUL of a value by its gate.
  int input = absent;
  float dip = 0;  ///< In the operator's output.
  bool is_hard = false;
};

/// Walks from a gate back to the value that it was computed from, through RELU6(x + 3) and any factor.
std::optional<Swish> gated(const GraphView& view, int value, int gate) {
  float factor = 1;
  bool is_clamped = false;
  for (int step = 0; step < 3 && view.producer(gate) != absent; ++step) {
    const Operator& op = view.op(view.producer(gate));
    const std::optional<float> constant = extreme_constant(view.graph(), op.input(1));
    if (op.code == OpCode::LOGISTIC && op.input(0) == value) {
      return Swish{.input = value, .dip = swish_dip * factor};
    }
    if (op.code == OpCode::ADD && op.input(0) == value && constant == 3) {
      is_clamped = is_clamped || fused_activation_of(op) == FusedActivation::RELU6;
      return is_clamped
                 ? std::optional(Swish{.input = value, .dip = 6 * hard_swish_dip * factor, .is_hard = true})
                 : std::nullopt;
    }
    if (op.code == OpCode::MUL && constant) {
      factor *= *constant;
    } else if (op.code == OpCode::RELU6) {
      is_clamped = true;
    } else {
      break;
    }
    gate = op.input(0);
  }
  return std::nullopt;
}

std::vector<Swish> find_swishes(const Model& model) {
  std::vector<Swish> swishes;
  for_each_operator(model, [&](const GraphView& view, Place place) {
    const Operator& op = model.op(place);
    std::optional<Swish> swish;
    if (op.code == OpCode::HARD_SWISH) {
      swish = {.input = op.input(0), .dip = hard_swish_dip, .is_hard = true};
    }
    for (size_t side = 0; op.code == OpCode::MUL && side < 2 && !swish; ++side) {
      swish = gated(view, op.input(side), op.input(1 - side));
    }
    if (swish && op.outputs.size() == 1) {
      swish->op = place;
      swishes.push_back(*swish);
    }
  });
  return swishes;
}

std::vector<Finding> check(const Measured& stage, const Steps& steps) {
  const Model& model = stage.prepared;
  const auto result = [&](const Swish& swish) {
    return Place{swish.op.subgraph, model.op(swish.op).outputs.front()};
  };
  const auto levels = [&](const Swish& swish) { return steps.levels(result(swish), {0, swish.dip}); };
  std::vector<Swish> swishes = find_swishes(model);
  const size_t total = swishes.size();
  std::erase_if(swishes, [&](const Swish& swish) {
    return !steps.can_be_blamed(result(swish)) || levels(swish) >= least_levels;
  });
  if (swishes.empty()) {
    return {};
  }

  const Swish& worst = *std::ranges::min_element(swishes, {}, levels);
  Finding finding = suspect(stage, worst.op, {});
  for (const Swish& swish : swishes) {
    finding.suspects.tensors.push_back({swish.op.subgraph, swish.input});
    finding.suspects.tensors.push_back(result(swish));
  }
  finding.message = fmt::format(
      "the {} of {} reaches {:.3g}, so with a step of {:.3g} all its negative outputs get {}",
      worst.is_hard ? "hard-swish" : "swish", quoted_layer(model, worst.op),
      steps.values(result(worst)).range().high, steps.step(result(worst)), levels_text(levels(worst)));
  if (swishes.size() > 1) {
    finding.detail += fmt::format(". In all, {} of {} such activations have under {} levels below zero",
                                  swishes.size(), total, least_levels);
  }
  const std::string retrain =
      "Keep these layers in int16 or float; more calibration data will not help. Otherwise fine-tune with "
      "quantization-aware training, or with a bounded activation";
  finding.help = worded_for(
      stage.model, {.general = retrain + " such as ReLU6.",
                    .keras = retrain + ":\n  keras.layers.ReLU(max_value=6)",
                    .pytorch = retrain + ":\n  nn.ReLU6()",
                    .ultralytics = retrain + ", in the model's YAML file:\n  activation: nn.ReLU6()"});
  return {finding};
}

}  // namespace

Rule rule() {
  return {
      .id = "swish-se",
      .summary = "A swish's range is too wide to resolve its negative outputs",
      .page =
          {.detects = "In a damaged model, a HARD_SWISH, x * LOGISTIC(x) or x * RELU6(x + 3) whose negative "
                      "outputs get fewer than 2 quantization levels. It is reported only if rounding those "
                      "layers' inputs and outputs alone damages an output. The limit only chooses what is "
                      "tested, and is set early: in a small model, less than one level left 14.4 dB.",
           .hurts = "Swish has no upper bound, so a few large values set the scale. Most outputs lie between "
                    "-0.28 and 0 (-0.375 for hard-swish), and they all round to one or two numbers.",
           .example = "The first blocks of MobileNetV3, EfficientNet and the YOLO detectors that use SiLU.",
           .remedy = "Keep the worst layers in float or 16 bits, use the Lite or minimalistic variant of the "
                     "network, or fine-tune with quantization-aware training."},
      .superseded_by = {error_at_its_tensors},
      .checks = {damage_check(check)},
  };
}

}  // namespace tqlint::swish_se_rule
