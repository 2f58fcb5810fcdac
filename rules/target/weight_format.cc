#include <algorithm>
#include <map>

#include "base/text.h"
#include "lint/rule.h"
#include "model/extras.h"
#include "model/origins.h"
#include "model/width.h"
#include "rules/support/operators.h"
#include "target/recent_release.h"

namespace tqlint::weight_format_rule {
namespace {

std::vector<Finding> check_dynamic(const Prepared& stage, const Precisions& precisions) {
  std::vector<Place> layers = operator_places(stage.prepared);
  std::erase_if(layers, [&](Place op) { return !precisions[op.subgraph][op.index].scheme.is_dynamic(); });
  if (layers.empty() || traits_of(stage.config.device).has_xnnpack) {
    return {};
  }
  return {{.message =
               fmt::format("{}{} cannot have dynamic activations",
                           operator_text(stage.prepared, layers.front()), and_more(layers.size(), "layer")),
           .detail = ": only LiteRT has such kernels",
           .help = "For this target, pass --activations int8 and --data PATH.",
           .location = {.op = stage.prepared.op(layers.front()).origin},
           .covers = origins_of(stage.prepared, layers)}};
}

/// One finding for each reason. They are errors if nothing at all comes of asking for 4 bits.
std::vector<Finding> check_int4(const Prepared& stage, const Layout& layout) {
  std::map<std::string, std::vector<Place>> by_obstacle;
  for (const Place op : operator_places(stage.prepared)) {
    if (const std::string& obstacle = layout.precisions[op.subgraph][op.index].weights_obstacle;
        !obstacle.empty()) {
      by_obstacle[obstacle].push_back(op);
    }
  }
  const bool has_any = std::ranges::any_of(
      tensor_places(layout.draft), [&](Place tensor) { return is_packed(layout.draft.tensor(tensor).type); });
  std::vector<Finding> findings;
  findings.reserve(by_obstacle.size());
  for (const auto& [obstacle, layers] : by_obstacle) {
    findings.push_back(
        {.severity = has_any ? Severity::note : Severity::error,
         .message =
             fmt::format("{}{} cannot have 4-bit weights", operator_text(stage.prepared, layers.front()),
                         and_more(layers.size(), "layer")),
         .detail = fmt::format(": {}", obstacle),
         .help = has_any ? "Those keep 8 bits." : "No layer of this model can. Leave out --weights int4.",
         .location = {.op = stage.prepared.op(layers.front()).origin},
         .covers = origins_of(stage.prepared, layers)});
  }
  return findings;
}

std::vector<Finding> check_blocks(const Prepared& stage) {
  const Model& model = stage.deployed->model;
  const std::vector<Place> layers = operators_where(model, [](const Subgraph& graph, const Operator& op) {
    return op.input(1) != absent && tensor_scales_of(graph.tensors[op.input(1)]) != nullptr;
  });
  if (layers.empty() || stage.config.runtime >= recent_release) {
    return {};
  }
  return {
      {.severity = Severity::warning,
       .message = fmt::format("{}{} has blockwise weight scales, which its operator version does not show",
                              operator_text(model, layers.front()), and_more(layers.size(), "layer")),
       .detail = ". TensorFlow 2.19 rejects such a dense layer, and reads such an embedding table as "
                 "zeros",
       .help = fmt::format("If all your devices have runtime {0} or later, pass --runtime-version {0}.",
                           to_string(recent_release)),
       .location = {.op = model.op(layers.front()).origin}}};
}

std::vector<Finding> check(const Prepared& stage) {
  const std::optional<Layout>& layout = stage.deployed->layout;
  if (!layout) {
    return check_blocks(stage);
  }
  std::vector<Finding> findings = check_dynamic(stage, layout->precisions);
  return findings.empty() ? check_int4(stage, *layout) : findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "weight-format",
      .summary = "The target has no kernel for dynamic-range or 4-bit weights",
      .page = {.detects = "Layers for which the target or `--runtime-version` lacks the kernel that "
                          "`--activations dynamic` "
                          "or `--weights int4` asks for. A layer that cannot have 4 bits keeps 8, which is a "
                          "note, or an error "
                          "if no layer can. In a file that was quantized elsewhere, scales for blocks of "
                          "weights are a warning "
                          "unless the runtime is known to read them.",
               .hurts = "The file does not run on the target, or is larger than was meant.",
               .example =
                   "`--weights int4 --target edgetpu`; a depthwise convolution with int16 activations, whose "
                   "kernel takes 4-bit weights and computes nonsense.",
               .remedy = "Choose a scheme that the target has. [Quantizing](quantizing.md) lists them."},
      .command = {"MODEL.tflite", {{"weights", "int4"}}},
      .checks = {Check{check}},
  };
}

}  // namespace tqlint::weight_format_rule
