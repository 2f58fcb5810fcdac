#include <algorithm>

#include "base/text.h"
#include "lint/context.h"
#include "lint/rule.h"
#include "measure/damage.h"
#include "measure/measure.h"
#include "measure/usage.h"
#include "quantize/assign.h"
#include "quantize/plan.h"
#include "rules/support/micro_findings.h"
#include "rules/support/operators.h"
#include "runtime/failure.h"
#include "target/fit.h"
#include "target/operation.h"
#include "target/targets.h"

namespace tqlint::per_channel_fc_rule {
namespace {

/// Enough to tell two quantizations apart, since both see the same ones.
constexpr size_t most_samples = 100;

bool is_per_channel_dense(const Subgraph& graph, const Operator& op) {
  return op.code == OpCode::FULLY_CONNECTED && op.input(0) != absent && op.input(1) != absent &&
         graph.tensors[op.input(0)].is_quantized() &&
         graph.tensors[op.input(1)].quantization.scales.size() > 1;
}

std::vector<Finding> check(const Prepared& stage) {
  std::vector<Place> layers = operators_for_micro(stage);
  std::erase_if(layers, [&](Place op) {
    return !is_per_channel_dense(stage.deployed->fit->model.subgraphs[op.subgraph],
                                 stage.deployed->fit->model.op(op));
  });
  if (layers.empty()) {
    return {};
  }
  Finding finding{
      .severity = Severity::warning,
      .message = fmt::format("{}{} has per-channel weight scales",
                             operator_text(stage.deployed->fit->model, layers.front()),
                             and_more(layers.size(), "layer")),
      .detail =
          ". TFLite Micro supports that only since 2024-09-27, and ESP-NN since 2025-09-01. "
          "Older builds reject it, or give wrong answers with no error",
      .help =
          !stage.deployed->layout
              ? "If the board's build may be that old, quantize the float model with tqlint --target micro."
              : "If the board's build may be that old, pass --per-tensor dense."};
  point_at(stage, layers, finding);
  return {finding};
}

std::vector<OutputMeasurement> measured(const Diagnosed& stage, const Layout& layout,
                                        std::span<const Samples> samples) {
  return measure_outputs(stage.prepared, apply(layout, plan(layout, stage.optimized->ranges)), samples,
                         rounding_of(stage.config.device), stage.workers);
}

/// At the output that loses most, by the SQNR that the summary shows. Neither side is tuned, so that only the
/// scales differ.
std::string cost_text(const Diagnosed& stage, const Layout& per_channel) {
  std::vector<Samples> samples;
  size_t count = 0;
  for (const Samples& all : stage.measured_on) {
    samples.push_back(without_metric(fewer(all, most_samples)));
    count += samples.back().data->size();
  }
  const std::vector<OutputMeasurement> ours = measured(stage, stage.optimized->layout(), samples);
  const std::vector<OutputMeasurement> finer = measured(stage, per_channel, samples);
  const auto db_of = [](const OutputMeasurement& output) {
    return quality_of(output, {.min_sqnr_db = 0}).db;
  };
  const auto loss = [&](size_t i) { return db_of(finer[i]) - db_of(ours[i]); };
  size_t worst = 0;
  for (size_t i = 1; i < ours.size(); ++i) {
    worst = ours[i].is_judged && (!ours[worst].is_judged || loss(i) > loss(worst)) ? i : worst;
  }
  return fmt::format(
      "That costs {} at output {}: its SQNR is {:.1f} dB, against {:.1f} dB with per-channel scales, before "
      "tuning and on {}",
      loss(worst) < 0.05 ? "nothing" : fmt::format("{:.1f} dB", loss(worst)), in_quotes(ours[worst].name),
      db_of(ours[worst]), db_of(finer[worst]), counted(count, "sample"));
}

std::vector<Finding> check_cost(const Diagnosed& stage) {
  if (!traits_of(stage.config.device).per_tensor_dense ||
      stage.config.scheme.weights.granularity != Granularity::per_tensor_if_dense || !stage.optimized ||
      stage.measurements.outputs.empty()) {
    return {};
  }
  Config config = stage.config;
  config.scheme.weights.granularity = Granularity::per_channel;
  for (auto& [op, scheme] : config.overrides) {
    scheme.weights.granularity = Granularity::per_channel;
  }
  const Layout per_channel = assign(stage.prepared, config);
  const std::vector<Place> layers = operators_where(per_channel.draft, is_per_channel_dense);
  const auto is_wide = [&](Place op) {
    return Operation(per_channel.draft, op).output().type == TensorType::INT16;
  };
  // In 16x8 there is no choice to weigh: CMSIS-NN takes only one scale.
  if (layers.empty() || std::ranges::any_of(layers, is_wide)) {
    return {};
  }
  try {
    return {{.severity = Severity::note,
             .message = fmt::format("{} per-tensor weights, for older builds of TFLite Micro",
                                    counted(layers.size(), "dense layer has", "dense layers have")),
             .detail = fmt::format(". {}", cost_text(stage, per_channel)),
             .help =
                 "--per-tensor none is safe if the board has TFLite Micro of 2024-09-27 or later or, on an "
                 "ESP32, esp-tflite-micro 1.3.4 or later.",
             .location = {.op = per_channel.draft.op(layers.front()).origin}}};
  } catch (const OperatorError&) {
    return {};  // Only the tuned model runs, so there is nothing to compare.
  }
}

}  // namespace

Rule rule() {
  return {
      .id = "per-channel-fc",
      .summary = "Dense weights have per-channel scales, which older runtimes do not support",
      .page = {.detects =
                   "With `--target micro`, a FULLY_CONNECTED with per-channel weight scales. The converter "
                   "has written these since 2024, without raising the operator's version. For that target, "
                   "tqlint uses per-tensor scales, and a note gives their measured cost in SQNR.",
               .hurts =
                   "TFLite Micro used one scale for all outputs until 2024-05-28, which gives wrong answers "
                   "with no error, and then refused the layer until 2024-09-27. Espressif's port with ESP-NN "
                   "gives wrong answers in releases 1.3.2 and 1.3.3, and is right from 1.3.4, which has the "
                   "change of 2025-09-01. In 16x8, neither CMSIS-NN nor ESP-NN has such a kernel even now. "
                   "NNAPI and Hexagon refuse the layer.",
               .example =
                   "A dense classifier that is right in Python and wrong on a board with an older Arduino "
                   "library.",
               .remedy =
                   "Pass `--per-tensor dense` to tqlint. In TensorFlow, set "
                   "`converter._experimental_disable_per_channel_quantization_for_dense_layers = True`."},
      .messages = {"FullyConnected per-channel quantization not yet supported",
                   "Invalid input tensor type TENSOR_QUANT8_SYMM_PER_CHANNEL",
                   "affine_quantization->scale->size != 1 ... FULLY_CONNECTED",
                   "Please set converter._experimental_disable_per_channel_quantization_for_dense_layers",
                   "Per-axis quantization is only supported for the following op types",
                   "affine_quantization->scale->size <name> FULLY_CONNECTED <name> failed to prepare"},
      .general_messages = {"AllocateTensors() failed"},
      .checks = {Check{check}, Check{check_cost}},
      .targets = targets_with(&TargetTraits::runs_micro),
  };
}

}  // namespace tqlint::per_channel_fc_rule
