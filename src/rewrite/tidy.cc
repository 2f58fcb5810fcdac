#include "rewrite/tidy.h"

#include <algorithm>
#include <set>

#include "model/edit.h"
#include "model/entry.h"
#include "model/links.h"
#include "model/options.h"
#include "ops/table.h"
#include "runtime/failure.h"
#include "target/oldest_runtime.h"

namespace tqlint {
namespace {

bool is_resource(const Tensor& tensor) {
  return tensor.type == TensorType::RESOURCE;
}

/// Whether `renumber_calls` knows where the operator keeps its subgraphs' indices.
bool can_renumber(const Operator& op) {
  return op.code == OpCode::WHILE || op.code == OpCode::IF || op.code == OpCode::CALL_ONCE ||
         called_subgraphs(op).empty();
}

void renumber_calls(Operator& op, const std::vector<int>& new_index) {
  const std::vector<int> called = called_subgraphs(op);
  if (op.code == OpCode::WHILE) {
    set_options(op, schema::WhileOptionsT{.cond_subgraph_index = new_index[called[0]],
                                          .body_subgraph_index = new_index[called[1]]});
  } else if (op.code == OpCode::IF) {
    set_options(op, schema::IfOptionsT{.then_subgraph_index = new_index[called[0]],
                                       .else_subgraph_index = new_index[called[1]]});
  } else if (op.code == OpCode::CALL_ONCE) {
    set_options(op, schema::CallOnceOptionsT{.init_subgraph_index = new_index[called[0]]});
  }
}

void remove_dead_subgraphs(Model& model) {
  const auto is_plain = [&](Place place) { return can_renumber(model.op(place)); };
  if (!std::ranges::all_of(operator_places(model), is_plain)) {
    return;
  }
  const std::vector<bool> is_live = reachable_subgraphs(model);
  std::vector<int> new_index(is_live.size(), absent);
  std::vector<Subgraph> before = std::exchange(model.subgraphs, {});
  for (size_t index = 0; index < before.size(); ++index) {
    if (is_live[index]) {
      new_index[index] = static_cast<int>(model.subgraphs.size());
      model.subgraphs.push_back(std::move(before[index]));
    }
  }
  for (Subgraph& graph : model.subgraphs) {
    for (Operator& op : graph.operators) {
      renumber_calls(op, new_index);
    }
  }
  for (Signature& signature : model.signatures) {
    signature.subgraph = new_index[signature.subgraph];
  }
}

/// Each subgraph is looked into once, however often it is called.
bool has_side_effects(const Model& model, const Subgraph& graph, const Operator& op, std::set<int>& seen) {
  if (op.outputs.empty() || (op.code == OpCode::CUSTOM && definition_of(op).prepare == nullptr)) {
    return true;
  }
  const auto holds_state = [&](int index) {
    return index != absent && (graph.tensors[index].is_variable || is_resource(graph.tensors[index]));
  };
  const auto calls_for_effect = [&](int subgraph) {
    const Subgraph& called = model.subgraphs[subgraph];
    return seen.insert(subgraph).second && std::ranges::any_of(called.operators, [&](const Operator& inner) {
             return has_side_effects(model, called, inner, seen);
           });
  };
  return std::ranges::any_of(op.inputs, holds_state) || std::ranges::any_of(op.outputs, holds_state) ||
         std::ranges::any_of(called_subgraphs(op), calls_for_effect);
}

}  // namespace

bool has_side_effects(const Model& model, const Subgraph& graph, const Operator& op) {
  std::set<int> seen;
  return has_side_effects(model, graph, op, seen);
}

void keep_operators(Model& model, int subgraph, const std::function<bool(int op)>& is_needed) {
  std::vector<Operator>& operators = model.subgraphs[subgraph].operators;
  std::vector<Operator*> needed;
  for (int index = 0; index < std::ssize(operators); ++index) {
    try {
      if (is_needed(index)) {
        needed.push_back(&operators[index]);
      }
    } catch (const Error&) {
      rethrow_at(model, {subgraph, index});
    }
  }
  std::vector<Operator> kept(needed.size());
  std::ranges::transform(needed, kept.begin(), [](Operator* op) { return std::move(*op); });
  operators = std::move(kept);
}

void remove_dead_operators(Model& model, int subgraph) {
  Subgraph& graph = model.subgraphs[subgraph];
  std::vector<bool> is_needed(graph.tensors.size());
  const auto need = [&](const std::vector<int>& tensors) {
    for (const int index : tensors) {
      if (index != absent) {
        is_needed[index] = true;
      }
    }
  };
  need(graph.outputs);
  std::vector<Operator> kept;
  for (auto op = graph.operators.rbegin(); op != graph.operators.rend(); ++op) {
    if (std::ranges::any_of(op->outputs, [&](int output) { return is_needed[output]; }) ||
        has_side_effects(model, graph, *op)) {
      need(op->inputs);
      kept.push_back(std::move(*op));
    }
  }
  std::ranges::reverse(kept);
  graph.operators = std::move(kept);
}

void tidy(Model& model) {
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    remove_dead_operators(model, subgraph);
  }
  remove_dead_subgraphs(model);
  remove_unused_tensors(model);
  if (find_metadata(model, oldest_runtime_entry) != nullptr) {
    record_oldest_runtime(model);
  }
}

}  // namespace tqlint
