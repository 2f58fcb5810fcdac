#include "extract/extract.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "dataset/metadata.h"
#include "model/edit.h"
#include "model/tensor_names.h"
#include "rewrite/carry_metadata.h"
#include "rewrite/tidy.h"
#include "runtime/shapes.h"

namespace tqlint {
namespace {

bool holds(const std::vector<int>& tensors, int tensor) {
  return std::ranges::count(tensors, tensor) > 0;
}

void add_once(int tensor, std::vector<int>& tensors) {
  if (!holds(tensors, tensor)) {
    tensors.push_back(tensor);
  }
}

/// The tensors that are computed from any of `sources`, and those.
std::set<int> computed_from(const Subgraph& graph, const std::vector<int>& sources) {
  std::set<int> reached(sources.begin(), sources.end());
  for (const Operator& op : graph.operators) {
    if (std::ranges::any_of(op.inputs, [&](int input) { return reached.contains(input); })) {
      reached.insert(op.outputs.begin(), op.outputs.end());
    }
  }
  return reached;
}

/// What it takes to compute some tensors.
struct Needs {
  std::set<int> operators;
  std::set<int> tensors;
};

/// An operator with no outputs writes a variable, or gives the variables their first values.
bool serves_variables(const Subgraph& graph, const Operator& op, const std::set<int>& tensors) {
  const auto is_resource = [&](int tensor) { return graph.tensors[tensor].type == TensorType::RESOURCE; };
  return op.inputs.empty() ? std::ranges::any_of(tensors, is_resource) : tensors.contains(op.inputs.front());
}

Needs needs_of(const Subgraph& graph, const std::vector<int>& given, const std::vector<int>& wanted) {
  Needs needs{.tensors = {wanted.begin(), wanted.end()}};
  const auto is_open = [&](int tensor) { return needs.tensors.contains(tensor) && !holds(given, tensor); };
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (int index = static_cast<int>(graph.operators.size()) - 1; index >= 0; --index) {
      const Operator& op = graph.operators[index];
      const bool is_needed = op.outputs.empty() ? serves_variables(graph, op, needs.tensors)
                                                : std::ranges::any_of(op.outputs, is_open);
      if (is_needed && needs.operators.insert(index).second) {
        needs.tensors.insert(op.inputs.begin(), op.inputs.end());
        needs.tensors.erase(absent);
        has_grown = true;
      }
    }
  }
  return needs;
}

/// A tensor keeps the names that it has on this side, one for each time, or else takes one from the other.
std::vector<Signature::Binding> bindings_for(const Model& model, const Entry& entry, Side side,
                                             const std::vector<int>& tensors,
                                             const std::map<int, int>& successors) {
  std::vector<Port> unused = entry.ports(side);
  std::ranges::copy(entry.ports(side == Side::inputs ? Side::outputs : Side::inputs),
                    std::back_inserter(unused));
  std::vector<Signature::Binding> bindings;
  for (const int tensor : tensors) {
    const Place named{entry.subgraph, successors.contains(tensor) ? successors.at(tensor) : tensor};
    bindings.push_back({model.tensor(named).name, tensor});
    if (const auto port = std::ranges::find(unused, named, &Port::tensor); port != unused.end()) {
      bindings.back().name = port->name;
      unused.erase(port);
    }
  }
  return bindings;
}

/// The model with one entry reduced to what lies between these tensors. It is not tidied yet.
Model between(Model model, const Entry& entry, const std::vector<int>& inputs,
              const std::vector<int>& outputs, const std::map<int, int>& successors = {}) {
  for (Signature& signature : model.signatures) {
    if (signature.subgraph == entry.subgraph) {
      signature.inputs = bindings_for(model, entry, Side::inputs, inputs, successors);
      signature.outputs = bindings_for(model, entry, Side::outputs, outputs, successors);
    }
  }
  Subgraph& graph = model.subgraphs[entry.subgraph];
  std::vector<Operator> kept;
  for (const int index : needs_of(graph, inputs, outputs).operators) {
    const Operator& op = kept.emplace_back(graph.operators[index]);
    if (const auto given = std::ranges::find_first_of(op.outputs, inputs); given != op.outputs.end()) {
      fail("the boundary at '{}' must take in all the outputs of its {} that are used",
           printable(graph.tensors[*given].name), printable(name_of(op)));
    }
  }
  graph.operators = std::move(kept);
  graph.inputs = inputs;
  graph.outputs = outputs;
  for (const auto& [successor, port] : successors) {
    std::swap(graph.tensors[successor].name, graph.tensors[port].name);
  }
  return model;
}

/// The same as a model of its own, with no other entry.
Model piece_between(const Model& whole, const Entry& entry, const std::vector<int>& inputs,
                    const std::vector<int>& outputs) {
  Model piece = between(whole, entry, inputs, outputs);
  std::erase_if(piece.signatures,
                [&](const Signature& signature) { return signature.subgraph != entry.subgraph; });
  for (Signature& signature : piece.signatures) {
    signature.subgraph = 0;
  }
  std::swap(piece.subgraphs.front(), piece.subgraphs[entry.subgraph]);
  tidy(piece);
  carry_metadata(whole, piece);
  if (find_metadata(piece, declarations_entry) == nullptr) {
    piece.archive = {};  // Nothing refers to it.
  }
  return piece;
}

/// Any inner tensor may become an input, and converters leave the shapes of some out.
Model with_inferred_shapes(Model model, int subgraph) {
  const InferredShapes inferred = infer_shapes(model);
  for (int index = 0; Tensor & tensor : model.subgraphs[subgraph].tensors) {
    if (const std::optional<Shape>& shape = inferred.shapes[{subgraph, index++}];
        shape && tensor.shape.empty()) {
      tensor.shape = *shape;
    }
  }
  return model;
}

/// The model's own that are still needed, each in its place or with its successor there. The new ones stand
/// where the first that is gone stood.
std::vector<int> inputs_of_body(const Subgraph& graph, const Boundary& boundary,
                                const std::vector<int>& outputs) {
  const Needs needs = needs_of(graph, boundary.inputs, outputs);
  std::vector<int> inputs;
  std::optional<size_t> gap;
  for (const int input : graph.inputs) {
    const auto successor =
        std::ranges::find_if(boundary.successors, [&](const auto& pair) { return pair.second == input; });
    if (successor != boundary.successors.end() || needs.tensors.contains(input)) {
      add_once(successor == boundary.successors.end() ? input : successor->first, inputs);
    } else if (!gap) {
      gap = inputs.size();
    }
  }
  size_t position = gap.value_or(inputs.size());
  for (const int input : boundary.inputs) {
    if (!needs.tensors.contains(input) || holds(outputs, input)) {
      fail("--inputs: none of the outputs is computed from '{}'", printable(graph.tensors[input].name));
    }
    if (!holds(inputs, input)) {
      inputs.insert(inputs.begin() + static_cast<ptrdiff_t>(position++), input);
    }
  }
  return inputs;
}

/// Returns the tensors that go round the body.
std::vector<int> add_tail(const Model& model, const Entry& entry, const std::vector<int>& body_outputs,
                          Extraction& result) {
  const Subgraph& graph = model.subgraphs[entry.subgraph];
  const std::set<int> after = computed_from(graph, body_outputs);
  std::vector<int> outputs;
  for (size_t position = 0; position < graph.outputs.size(); ++position) {
    if (const int output = graph.outputs[position]; after.contains(output) && !holds(body_outputs, output)) {
      outputs.push_back(output);
      result.tail_outputs.push_back(position);
    }
  }
  if (outputs.empty()) {
    return {};
  }
  std::vector<int> given = body_outputs;
  std::ranges::set_difference(computed_from(graph, graph.inputs), after, std::back_inserter(given));
  const Needs needs = needs_of(graph, given, outputs);

  std::vector<int> inputs;
  std::vector<int> bypass;
  for (size_t position = 0; position < given.size(); ++position) {
    if (!needs.tensors.contains(given[position]) || holds(inputs, given[position])) {
      continue;
    }
    inputs.push_back(given[position]);
    if (position < body_outputs.size()) {
      result.tail_sources.push_back(position);
    } else {
      bypass.push_back(given[position]);
    }
  }
  result.tail = piece_between(model, entry, inputs, outputs);
  return bypass;
}

}  // namespace

Extraction extract_subgraph(const Model& whole, const Boundary& boundary) {
  const Model model = with_inferred_shapes(whole, boundary.subgraph);
  const std::vector<Entry> entries = entries_of(model);
  const auto entry = std::ranges::find(entries, boundary.subgraph, &Entry::subgraph);
  const Subgraph& graph = model.subgraphs[boundary.subgraph];

  const std::vector<int>& outputs = boundary.outputs.empty() ? graph.outputs : boundary.outputs;
  for (const int output : boundary.outputs) {
    if (holds(graph.inputs, output)) {
      fail("--outputs: '{}' is an input of the model, so nothing would be left",
           printable(graph.tensors[output].name));
    }
  }
  const std::vector<int> inputs = inputs_of_body(graph, boundary, outputs);

  if (inputs.empty()) {
    fail("--outputs: what is left of the model depends on none of its inputs");
  }
  Extraction result{.whole = whole,
                    .entry = static_cast<size_t>(entry - entries.begin()),
                    .body = between(model, *entry, inputs, outputs, boundary.successors),
                    .feeder = piece_between(model, *entry, graph.inputs, inputs)};
  tidy(result.body);
  carry_metadata(model, result.body);
  for (const int output : outputs) {
    const auto own = std::ranges::find(graph.outputs, output);
    result.body_outputs.emplace_back();
    if (own != graph.outputs.end()) {
      result.body_outputs.back() = own - graph.outputs.begin();
    }
  }

  std::vector<int> computed = add_tail(model, *entry, outputs, result);
  if (!computed.empty()) {
    result.bypass = piece_between(model, *entry, graph.inputs, computed);
  }
  for (const int input : inputs | std::views::reverse) {
    std::erase(computed, input);
    computed.insert(computed.begin(), input);
  }
  std::erase_if(computed, [&](int tensor) { return holds(graph.inputs, tensor); });
  if (!computed.empty()) {
    std::vector<int> read = graph.inputs;
    const Needs needs = needs_of(graph, read, computed);
    std::erase_if(read, [&](int input) { return !needs.tensors.contains(input); });
    result.head = piece_between(model, *entry, read, computed);
  }
  return result;
}

std::optional<Boundary> boundary_named(const Model& model, std::span<const std::string> inputs,
                                       std::span<const std::string> outputs) {
  std::optional<Boundary> boundary;
  const auto add = [&](std::string_view option, std::span<const std::string> names,
                       std::vector<int> Boundary::* side) {
    for (const std::string& name : names) {
      const Place tensor = find_tensor(model, name, option);
      Boundary& so_far = boundary ? *boundary : boundary.emplace(Boundary{tensor.subgraph});
      if (so_far.subgraph != tensor.subgraph) {
        fail("{}: '{}' is in another signature than the other tensors; extract from one at a time", option,
             printable(name));
      }
      // A tensor that is returned under several names keeps them all.
      const std::vector<int>& returned = model.subgraphs[tensor.subgraph].outputs;
      const ptrdiff_t names_kept =
          side == &Boundary::outputs ? std::ranges::count(returned, tensor.index) : 0;
      while (std::ranges::count(so_far.*side, tensor.index) < std::max<ptrdiff_t>(names_kept, 1)) {
        (so_far.*side).push_back(tensor.index);
      }
    }
  };
  add("--inputs", inputs, &Boundary::inputs);
  add("--outputs", outputs, &Boundary::outputs);
  return boundary;
}

}  // namespace tqlint
