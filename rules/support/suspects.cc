#include "rules/support/suspects.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "ops/support/encoding.h"

namespace tqlint {

std::set<Place> rounded_tensors(const Prepared& stage) {
  std::set<Place> rounded;
  const std::optional<Layout>& layout = stage.deployed->layout;
  if (!layout) {
    for (const auto& [place, stored] : roundings_of(stage.prepared, *stage.deployed)) {
      rounded.insert(place);
    }
    return rounded;
  }
  for (const Place place : tensor_places(layout->draft)) {
    if (layout->draft.tensor(place).is_quantized() && layout->slots[place].source != absent) {
      rounded.insert({place.subgraph, layout->slots[place].source});
    }
  }
  return rounded;
}

Steps::Steps(const Measured& stage)
    : profile_(*stage.profile), roundings_(roundings_of(stage.prepared, *stage.deployed)) {}

float Steps::step(Place tensor) const {
  const auto found = roundings_.find(tensor);
  return found == roundings_.end() || !found->second->is_quantized()
             ? 0
             : found->second->quantization.scales.front();
}

bool Steps::can_be_blamed(Place tensor) const {
  return step(tensor) > 0 && !values(tensor).range().empty();
}

Range Steps::unclipped(Place tensor, Range range) const {
  const Bounds<float> held = real_bounds_of(*roundings_.at(tensor));
  return range.empty() ? range : Range{held.clamp(range.low), held.clamp(range.high)};
}

double Steps::levels(Place tensor, Range range) const {
  return range.empty() ? 0 : (double{range.high} - range.low) / step(tensor);
}

Check<Measured> damage_check(std::vector<Finding> (*find)(const Measured& stage, const Steps& steps)) {
  return {[find](const Measured& stage) {
    return stage.profile ? find(stage, Steps(stage)) : std::vector<Finding>();
  }};
}

Finding suspect(const Prepared& stage, Place op, Suspects suspects) {
  return {.severity = Severity::warning,
          .location = {.op = op.exists() ? stage.prepared.op(op).origin : Place{}},
          .predicts_damage = true,
          .suspects = std::move(suspects)};
}

void advise_shrinking(const Stages& stages, Finding& finding) {
  finding.fixable = stages.as<Sampled>() && !stages.as<Sampled>()->calibration.empty();
  if (!finding.fixable) {
    finding.help +=
        "\n"
        "With --data, --fix replaces the constant with a smaller one.";
  }
}

Place operator_at(const Model& model, Place tensor) {
  const std::vector<Operator>& operators = model.subgraphs[tensor.subgraph].operators;
  const auto found = std::ranges::find_if(operators, [&](const Operator& op) {
    return std::ranges::count(op.outputs, tensor.index) > 0 ||
           std::ranges::count(op.inputs, tensor.index) > 0;
  });
  return found == operators.end() ? Place{}
                                  : Place{tensor.subgraph, static_cast<int>(found - operators.begin())};
}

std::string levels_text(double levels) {
  return levels < 1 ? "less than one level"
                    : counted(static_cast<size_t>(std::llround(std::min(levels, 1e9))), "level");
}

}  // namespace tqlint
