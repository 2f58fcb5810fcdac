// Pins the open dimensions of inputs, and works out ahead of the run all that then follows from shapes.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "ops/table.h"
#include "rewrite/attempt.h"
#include "rewrite/input_shapes.h"
#include "rewrite/specialize/specialize.h"

namespace tqlint {
namespace {

/// Whether an operator reads nothing but constants, or the shape of a tensor that has a fixed one.
bool is_foldable(const Subgraph& graph, const Operator& op) {
  const OpDefinition& definition = definition_of(op);
  const auto is_settled = [&](int input) {
    return input == absent || graph.tensors[input].has_fixed_value() ||
           (definition.dependence == Dependence::input_shapes && is_fixed(graph.tensors[input]));
  };
  return definition.prepare != nullptr && definition.dependence != Dependence::state &&
         std::ranges::all_of(op.inputs, is_settled);
}

std::vector<std::string> pin_as_asked(Attempt& attempt, const Entry& entry, const Dataset* data) {
  std::vector<std::string> pinned = pin_inputs(attempt.model, entry, attempt.options.input_shapes);
  if (attempt.options.needs_fixed_shapes) {
    std::ranges::move(pin_inputs(attempt.model, entry, data), std::back_inserter(pinned));
  }
  return pinned;
}

}  // namespace

void pin_shapes(Attempt& attempt) {
  const std::vector<Entry> entries = entries_of(attempt.model);
  for (size_t i = 0; i < entries.size(); ++i) {
    const std::vector<std::string> pinned = pin_as_asked(attempt, entries[i], attempt.data_for(i));
    const Subgraph& graph = attempt.model.subgraphs[entries[i].subgraph];
    if (pinned.empty() &&
        std::ranges::none_of(graph.operators, [&](const Operator& op) { return is_foldable(graph, op); })) {
      continue;
    }
    Model model = attempt.model;
    const std::vector<Place> folded = specialize(model, entries[i].subgraph).folded;
    if (pinned.empty() && folded.empty()) {
      continue;
    }
    std::string message = pinned.empty() ? "" : fmt::format("Pinned {}.", listed(pinned));
    if (!folded.empty()) {
      message += fmt::format("{}Folded {} of shape arithmetic and constants.", pinned.empty() ? "" : " ",
                             counted(folded.size(), "operator"));
    }
    attempt.fixed(std::move(message), folded);
    attempt.model = std::move(model);
  }
}

}  // namespace tqlint
