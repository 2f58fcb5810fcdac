#include "runtime/program.h"

#include <algorithm>

#include "model/extras.h"
#include "model/links.h"
#include "model/width.h"
#include "ops/support/operands.h"
#include "ops/support/stored_weights.h"
#include "ops/table.h"
#include "runtime/failure.h"

namespace tqlint {
namespace {

/// Some of LiteRT's kernels take sparse weights as they are stored. Ours get all the elements.
void densify_all(const Subgraph& graph, const std::vector<int>& tensors, KnownValues& known) {
  for (const int tensor : tensors) {
    if (tensor != absent && sparsity_of(graph.tensors[tensor]) != nullptr) {
      known[tensor] = densify(graph.tensors[tensor]);
    }
  }
}

void unpack_all(const Subgraph& graph, const std::vector<int>& tensors, KnownValues& known) {
  for (const int index : tensors) {
    if (index != absent && graph.tensors[index].is_constant() && known[index] &&
        is_packed(known[index]->type)) {
      known[index] = unpack_weights(graph, graph.tensors[index]);
    }
  }
}

}  // namespace

Program::Program(Model model, int subgraph, std::span<const Shape> input_shapes, Rounding rounding,
                 std::span<const int> kept_until, KernelCache* cache)
    : model_(std::move(model)), subgraph_(subgraph), rounding_(rounding) {
  const Subgraph& graph = model_.subgraphs[subgraph];
  if (input_shapes.size() != graph.inputs.size()) {
    fail("the model takes {} inputs, but was given {}", graph.inputs.size(), input_shapes.size());
  }
  KnownValues known = initially_known(graph);
  for (size_t i = 0; i < input_shapes.size(); ++i) {
    const Tensor& input = graph.tensors[graph.inputs[i]];
    if (!checked_element_count(input_shapes[i])) {
      fail("input '{}' cannot have the shape {}", input.name, to_string(input_shapes[i]));
    }
    known[graph.inputs[i]] = Value{input.type, input_shapes[i]};
  }
  prepare(subgraph, std::move(known), kept_until, cache);
}

void Program::prepare(int subgraph, KnownValues known, std::span<const int> kept_until, KernelCache* cache) {
  const Subgraph& graph = model_.subgraphs[subgraph];
  Schedule& schedule = schedules_[subgraph];
  schedule.steps.resize(graph.operators.size());
  std::vector<size_t> arena_bytes(graph.tensors.size());

  for (size_t index = 0; index < graph.operators.size(); ++index) {
    const Operator& op = graph.operators[index];
    const Place place{subgraph, static_cast<int>(index)};
    try {
      require<Unsupported>(definition_of(op).prepare != nullptr, "it has no kernel here");
      // A variable may be written many times, in as many shapes, and a tensor has one place in the arena.
      require<Unsupported>(
          std::ranges::none_of(op.outputs, [&](int output) { return graph.tensors[output].is_variable; }),
          "its output is a variable tensor");
      if (op.code != OpCode::DENSIFY) {
        densify_all(graph, op.inputs, known);
      }
      if (definition_of(op).reads_packed) {
        unpack_all(graph, op.inputs, known);
      }
      std::optional<Node> node = infer_output_shapes(model_, place, rounding_, known);
      if (node && can_fold(*node)) {
        fold(*node, known);
        schedule.steps[index].timing = Schedule::Timing::folded;
      } else if (node) {
        node->cache = cache;
        schedule.steps[index] = {Schedule::Timing::prepared, prepare_kernel(*node)};
        for (size_t i = 0; i < op.outputs.size(); ++i) {
          arena_bytes[op.outputs[i]] = node->outputs[i].count() * element_size(node->outputs[i].type);
        }
      }
    } catch (const Error&) {
      rethrow_at(model_, place);
    }
    for (const int called : called_subgraphs(op)) {
      if (!schedules_.contains(called)) {
        prepare(called, initially_known(model_.subgraphs[called]), {}, cache);
      }
    }
  }
  densify_all(graph, graph.outputs, known);
  schedule.known = std::move(known);
  schedule.arena = lay_out_arena(graph, arena_bytes, kept_until);
}

}  // namespace tqlint
