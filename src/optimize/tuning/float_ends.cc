#include "optimize/tuning/float_ends.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "rewrite/graph_view.h"

namespace tqlint {
namespace {

bool only_lays_out(const GraphView& view, int op) {
  return is_a(view.op(op), {Category::reshape, Category::transpose});
}

/// The one computed operand of an operator that only moves values or combines them with a constant.
int operand_of_cheap(const GraphView& view, int op) {
  if (!is_a(view.op(op), Category::arithmetic)) {
    return only_lays_out(view, op) ? view.input(op) : absent;
  }
  if (!view.floats(view.input(op, 1)).empty()) {
    return view.input(op);
  }
  return view.floats(view.input(op)).empty() ? absent : view.input(op, 1);
}

/// Adds the operators from `tensor` back to the furthest that does more than move values, if there is one.
bool add_tail(const GraphView& view, int tensor, bool with_arithmetic, std::vector<int>& tail) {
  const int op = view.producer(tensor);
  if (op == absent || std::ranges::count(tail, op) > 0) {
    return op != absent;
  }
  bool is_kept = false;
  if (view.op(op).code == OpCode::CONCATENATION) {
    is_kept = true;
    for (const int part : view.op(op).inputs) {
      add_tail(view, part, with_arithmetic, tail);
    }
  } else if (const int operand = operand_of_cheap(view, op);
             operand != absent && (with_arithmetic || only_lays_out(view, op))) {
    is_kept = add_tail(view, operand, with_arithmetic, tail) || !only_lays_out(view, op);
  }
  if (is_kept) {
    tail.push_back(op);
  }
  return is_kept;
}

std::vector<int> head_of(const GraphView& view, int tensor) {
  std::vector<int> head;
  for (int op = view.sole_reader(tensor); op != absent && operand_of_cheap(view, op) != absent;
       op = view.sole_reader(view.output(op))) {
    head.push_back(op);
  }
  while (!head.empty() && only_lays_out(view, head.back())) {
    head.pop_back();
  }
  return head;
}

}  // namespace

std::vector<FloatEnd> float_ends(const Model& model, const Config& config) {
  std::vector<FloatEnd> ends;
  for (const Entry& entry : entries_of(model)) {
    const GraphView view(model.subgraphs[entry.subgraph]);
    const auto is_float = [&](const std::vector<Named<TensorType>>& types, const Port& port) {
      const TensorType* type = value_for(types, model, entry, port);
      return type != nullptr && *type == TensorType::FLOAT32 &&
             model.tensor(port.tensor).type == TensorType::FLOAT32;
    };
    const auto add = [&](std::string_view side, const Port& port, bool is_join,
                         const std::vector<int>& operators) {
      FloatEnd end{fmt::format("{} '{}'", side, printable(port.name)), is_join};
      for (const int op : operators) {
        end.operators.push_back({entry.subgraph, op});
      }
      if (!operators.empty()) {
        ends.push_back(std::move(end));
      }
    };
    for (const Port& port : entry.outputs) {
      for (const bool with_arithmetic : {false, true}) {
        std::vector<int> tail;
        if (is_float(config.output_types, port) && add_tail(view, port.tensor.index, with_arithmetic, tail)) {
          add("output", port, !with_arithmetic, tail);
        }
      }
    }
    for (const Port& port : entry.inputs) {
      if (is_float(config.input_types, port)) {
        add("input", port, false, head_of(view, port.tensor.index));
      }
    }
  }
  return ends;
}

}  // namespace tqlint
