#include "rewrite/avoid_traps.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "model/edit.h"
#include "model/entry.h"
#include "rewrite/micro/workarounds.h"
#include "rewrite/tidy.h"
#include "runtime/shapes.h"
#include "target/oldest_runtime.h"
#include "target/operation.h"
#include "target/targets.h"

namespace tqlint {
namespace {

/// An operator may fall into several traps, and so may those that replace it.
constexpr int most_rounds = 4;

struct Rewrite {
  bool (*write)(Editor& edit, int op) = nullptr;
  std::string_view text;
};

Rewrite rewrite_for(Workaround way) {
  switch (way) {
    case Workaround::as_matrix:
      return {workaround::as_matrix, "on a matrix, with a RESHAPE"};
    case Workaround::merged_axes:
      return {workaround::merged_axes, "with its axes merged by a RESHAPE"};
    case Workaround::uncropped:
      return {workaround::uncropped, "with VALID padding, and a SLICE for any excess"};
    case Workaround::padding_apart:
      return {workaround::padding_apart, "with a PAD or a SLICE before it"};
    case Workaround::margins_apart:
      return {workaround::margins_apart, "with a PAD before it"};
    case Workaround::groups_apart:
      return {workaround::groups_apart, "as a convolution for each group"};
    case Workaround::activation_apart:
      return {workaround::activation_apart, "with its activation apart"};
    case Workaround::zero_bias:
      return {workaround::zero_bias, "with a bias of zeros"};
    case Workaround::none:
      break;
  }
  return {};
}

using Traps = std::map<Place, std::vector<const Trap*>>;

/// The traps that have a workaround, at the operators that Micro's kernels run.
Traps avoidable_traps(const Model& model, const Device& device, const std::set<std::string>& skipped_rules) {
  Traps found;
  for (const Place op : operator_places(model)) {
    for (const Trap* trap : traps_at(model, op, device.target)) {
      if (trap->workaround != Workaround::none &&
          !skipped_rules.contains(std::string(rule_for(trap->kernels)))) {
        found[op].push_back(trap);
      }
    }
  }
  if (traits_of(device).accelerator && !found.empty()) {
    const auto on_cpu = operators_on_cpu(traits_of(device).fit(model, device));
    std::erase_if(found, [&](const auto& entry) { return std::ranges::count(on_cpu, entry.first) == 0; });
  }
  return found;
}

std::vector<const Tensor*> inputs_of(const Model& model) {
  std::vector<const Tensor*> inputs;
  for (const Port& port : ports_of(model, Side::inputs)) {
    inputs.push_back(&model.tensor(port.tensor));
  }
  return inputs;
}

/// Samples are fed with 1 for an open batch, and with their own size for any other open axis.
bool is_fed_as_stored(const Tensor* input) {
  const bool has_stored_batch = !is_open(*input, 0) || (input->shape.size() > 1 && input->shape.front() == 1);
  return has_stored_batch && open_axis_of(*input) == absent;
}

/// The origins of the operators that are malformed, or that run on other shapes than the stored ones.
std::set<Place> unsound_origins(const Model& model) {
  const InferredShapes inferred = infer_shapes(model);
  const bool is_fed_otherwise = !std::ranges::all_of(inputs_of(model), is_fed_as_stored);
  std::set<Place> origins;
  for (const Place place : operator_places(model)) {
    const auto is_stale = [&](int index) {
      if (index == absent) {
        return false;
      }
      const Tensor& tensor = model.tensor({place.subgraph, index});
      const std::optional<Shape>& shape = inferred.shapes[{place.subgraph, index}];
      return shape ? *shape != tensor.shape : open_axis_of(tensor) != absent;
    };
    const Operator& op = model.op(place);
    if (is_fed_otherwise || std::ranges::any_of(op.inputs, is_stale) ||
        std::ranges::any_of(op.outputs, is_stale)) {
      origins.insert(op.origin);
    }
  }
  for (const ShapeProblem& problem : inferred.problems) {
    origins.insert(model.op(problem.op).origin);
  }
  return origins;
}

/// Shape inference does not reach every operator, so this is what any workaround needs to be safe.
bool has_operands(const Operation& operation) {
  const auto has_size = [](const Tensor* tensor) {
    return size_of(*tensor) > 0 && size_of(*tensor) <= std::numeric_limits<int>::max();
  };
  return operation.has_input(0) && (operation.has_input(1) || operation.code() == OpCode::SOFTMAX) &&
         operation.op().outputs.size() == 1 && std::ranges::all_of(operation.feature_maps(), has_size) &&
         std::ranges::all_of(operation.parameters(), has_size);
}

void record(const Trap* trap, Place origin, std::vector<AvoidedTrap>& avoided) {
  const auto same = std::ranges::find(avoided, trap, &AvoidedTrap::trap);
  AvoidedTrap& entry = same != avoided.end()
                           ? *same
                           : avoided.emplace_back(AvoidedTrap{trap, rewrite_for(trap->workaround).text});
  if (std::ranges::count(entry.operators, origin) == 0) {
    entry.operators.push_back(origin);
  }
}

/// Returns whether it changed any operator.
bool work_around(const Traps& traps, const std::set<Place>& unsound, Rewritten& result) {
  const auto rewrite = [&](Editor& edit, int op) {
    const auto found = traps.find({edit.subgraph(), op});
    const Place origin = edit.op(op).origin;
    if (found == traps.end() || !origin.exists() || unsound.contains(origin) ||
        !has_operands({edit.graph(), edit.op(op)})) {
      return false;
    }
    for (const Trap* trap : found->second) {
      if (rewrite_for(trap->workaround).write(edit, op)) {
        record(trap, origin, result.avoided);
        return true;
      }
    }
    return false;
  };
  return !edit_each_operator(result.model, rewrite).empty();
}

/// Edits only append tensors, so the given ones still have their indices.
void finish(const PerTensor<int>& given, Rewritten& result) {
  Model& model = result.model;
  PerTensor<int> sources(model, absent);
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    std::vector<int>& row = sources.of_subgraph(subgraph);
    std::ranges::copy(given.of_subgraph(subgraph), row.begin());
    remove_dead_operators(model, subgraph);
    for (const Operator& op : model.subgraphs[subgraph].operators) {
      if (op.code == OpCode::RESHAPE && op.input(0) != absent && !op.outputs.empty() &&
          row[op.input(0)] == absent) {
        row[op.input(0)] = row[op.outputs.front()];
      }
    }
  }
  result.pins_batch =
      std::ranges::any_of(inputs_of(model), [](const Tensor* input) { return is_open(*input, 0); });
  const std::vector<Place> places = tensor_places(model);
  for (const Place place : places) {
    if (result.pins_batch) {
      model.tensor(place).shape_signature.clear();
    }
  }
  const PerTensor<int> moved = remove_unused_tensors(model);
  result.sources = PerTensor<int>(model, absent);
  for (const Place place : places) {
    if (moved[place] != absent) {
      result.sources[{place.subgraph, moved[place]}] = sources[place];
    }
  }
  record_oldest_runtime(model);
}

}  // namespace

Rewritten avoid_traps(Model quantized, const Model& source, const Device& device,
                      const std::set<std::string>& skipped_rules) {
  PerTensor<int> indices(quantized);
  for (const Place place : tensor_places(quantized)) {
    indices[place] = place.index;
  }
  Rewritten result{.model = std::move(quantized), .sources = indices};
  Traps traps = avoidable_traps(result.model, device, skipped_rules);
  if (traps.empty()) {
    return result;
  }
  const std::set<Place> unsound = unsound_origins(source);
  for (int round = 0; round < most_rounds && work_around(traps, unsound, result); ++round) {
    traps = avoidable_traps(result.model, device, skipped_rules);
  }
  if (!result.avoided.empty()) {
    finish(indices, result);
  }
  return result;
}

}  // namespace tqlint
