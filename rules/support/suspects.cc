#include "rules/support/suspects.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace tqlint {

std::set<Place> rounded_tensors(const Subject& subject) {
  std::set<Place> rounded;
  if (!subject.quantized.model.subgraphs.empty()) {
    for (const auto& [place, stored] : roundings_of(subject.prepared, subject.quantized)) {
      rounded.insert(place);
    }
    return rounded;
  }
  for (const Place place : tensor_places(subject.layout.draft)) {
    if (subject.layout.draft.tensor(place).is_quantized() && subject.layout.slots[place].source != absent) {
      rounded.insert({place.subgraph, subject.layout.slots[place].source});
    }
  }
  return rounded;
}

Steps::Steps(const Subject& subject)
    : profile_(*subject.profile), roundings_(roundings_of(subject.prepared, subject.quantized)) {}

float Steps::step(Place tensor) const {
  const auto found = roundings_.find(tensor);
  return found == roundings_.end() ? 0 : found->second->quantization.scales.front();
}

bool Steps::can_be_blamed(Place tensor) const {
  return step(tensor) > 0 && !values(tensor).range().empty();
}

double Steps::levels(Place tensor, Range range) const {
  return range.empty() ? 0 : (double{range.high} - range.low) / step(tensor);
}

Finding suspect(const Subject& subject, Place op, Suspicion suspicion) {
  return {.severity = Severity::warning,
          .location = {.op = op.exists() ? subject.prepared.op(op).origin : Place{}},
          .predicts_damage = true,
          .suspicion = std::move(suspicion)};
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

std::string others_text(size_t count, std::string_view noun) {
  return count > 1 ? fmt::format(" (and {} like it)", counted(count - 1, fmt::format("more {}", noun))) : "";
}

}  // namespace tqlint
