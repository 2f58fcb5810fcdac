#include "rules/data/saturation.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "model/links.h"
#include "model/options.h"
#include "ops/support/fused_activation.h"
#include "ops/table.h"
#include "rules/support/evidence.h"

namespace tqlint {
namespace {

constexpr double widest_logits = 300;

/// A last layer with no activation may give pixels or their positions, as well as logits.
constexpr double widest_answers = 3000;

bool squashes(const Operator& op) {
  return op.code == OpCode::SOFTMAX || op.code == OpCode::LOGISTIC;
}

bool fuses_bound(const Operator& op) {
  using enum schema::ActivationFunctionType;
  const schema::ActivationFunctionType fused = fused_activation_of(op);
  return fused == RELU6 || fused == RELU_N1_TO_1 || fused == TANH;
}

/// The narrowest of the few widest samples, so that an outlier does not count.
Range usual_range(const Ranges& ranges, Place tensor) {
  const std::span<const SampleRange> tail = ranges.observations->tensors[tensor].tail();
  return tail.empty() ? Range() : tail.back().range;
}

}  // namespace

bool has_bounded_activation(const Model& model, Place layer) {
  const Operator& op = model.op(layer);
  if (fuses_bound(op)) {
    return true;
  }
  const Subgraph& graph = model.subgraphs[layer.subgraph];
  const std::vector<int> readers = links_of(graph).consumers[op.outputs.front()];
  return !readers.empty() && std::ranges::all_of(readers, [&](int reader) {
    const std::optional<Bounds<float>> bounds = definition_of(graph.operators[reader]).saturation;
    return bounds && std::isfinite(bounds->high);
  });
}

std::optional<std::string> saturation_at_outputs(const Model& model, const Ranges& ranges,
                                                 const Samples& samples) {
  const int subgraph = samples.entry.subgraph;
  const Subgraph& graph = model.subgraphs[subgraph];
  // What leads to an output with no weights on the way, as through a detector's joining and decoding.
  std::set<int> ends(graph.outputs.begin(), graph.outputs.end());
  for (const Operator& op : std::views::reverse(graph.operators)) {
    if (op.input(0) == absent ||
        std::ranges::none_of(op.outputs, [&](int output) { return ends.contains(output); })) {
      continue;
    }
    if (squashes(op)) {
      if (const Range range = usual_range(ranges, {subgraph, op.input(0)}); width_of(range) > widest_logits) {
        return fmt::format("its {} is saturated by scores of {}",
                           op.code == OpCode::SOFTMAX ? "softmax" : "sigmoid", range_text(range));
      }
    } else if (definition_of(op).quantization.refined_for(op).weights.empty()) {
      ends.insert(op.inputs.begin(), op.inputs.end());
    } else if (const Range range = usual_range(ranges, {subgraph, op.outputs.front()});
               width_of(range) > widest_answers) {
      return fmt::format("its last layers give values of {}", range_text(range));
    }
  }
  return std::nullopt;
}

}  // namespace tqlint
