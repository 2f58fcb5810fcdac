#include "rewrite/specialize/static_loop.h"

#include <algorithm>

#include "model/edit.h"
#include "model/options.h"
#include "rewrite/graph_view.h"
#include "rewrite/input_shapes.h"
#include "rewrite/specialize/specialize.h"
#include "rewrite/tidy.h"

namespace tqlint {
namespace {

using Role = LoopVariable::Role;

/// Appends to a subgraph, on behalf of one operator of the user's file.
struct Builder {
  Subgraph graph;
  StaticGraph::Site site;

  int add(TensorType type, Shape shape, std::string_view role, Bytes data = {}) {
    return add_tensor(graph, {.name = fmt::format("{}_{}", site.name, role),
                              .type = type,
                              .shape = std::move(shape),
                              .has_rank = true,
                              .data = std::move(data),
                              .origin = site.tensor_origin});
  }

  int scalar(int value) { return add(TensorType::INT32, {}, "constant", Bytes::of(std::vector{value})); }

  int ints(const std::vector<int>& values) {
    return add(TensorType::INT32, {static_cast<int>(values.size())}, "constant", Bytes::of(values));
  }

  /// The output has the type of the first input.
  int emit(OpCode code, std::vector<int> inputs, Shape shape, std::string_view role) {
    const int output = add(graph.tensors[inputs.front()].type, std::move(shape), role);
    graph.operators.push_back(
        {.code = code, .inputs = std::move(inputs), .outputs = {output}, .origin = site.op_origin});
    return output;
  }

  int reshape(int tensor, const Shape& shape) {
    return shape.empty() ? tensor : emit(OpCode::RESHAPE, {tensor, ints(shape)}, shape, "row");
  }

  int slice_rows(int tensor, int first, int count) {
    Shape size = graph.tensors[tensor].shape;
    size.front() = count;
    std::vector<int> begin(size.size());
    begin.front() = first;
    return emit(OpCode::SLICE, {tensor, ints(begin), ints(size)}, size, "rows");
  }

  /// Drops the first row and appends one. Unlike an update at an index, this needs only operators that every
  /// release of every runtime has.
  int shift_in(int tensor, int row) {
    const Shape shape = graph.tensors[tensor].shape;
    if (shape.front() == 1) {
      return row;
    }
    return emit(OpCode::CONCATENATION, {slice_rows(tensor, 1, shape.front() - 1), row}, shape, "sequence");
  }
};

/// Whether every tensor that the operators use has a fixed shape and a value.
bool is_static(const Subgraph& graph) {
  const GraphView view(graph);
  const auto is_sound = [&](int index) {
    if (index == absent || graph.tensors[index].is_constant()) {
      return true;
    }
    const bool is_written = view.producer(index) != absent || std::ranges::count(graph.inputs, index) > 0;
    return is_written && is_fixed(graph.tensors[index]);
  };
  return std::ranges::all_of(graph.outputs, is_sound) &&
         std::ranges::all_of(graph.operators, [&](const Operator& op) {
           return !is_list_operator(op) && std::ranges::all_of(op.inputs, is_sound);
         });
}

class StaticLoop {
 public:
  StaticLoop(const Model& model, const RecurrentLoop& loop, const UnrolledLoop& unrolled,
             const RepairOptions& options, StaticGraph& graph, TensorLists& lists)
      : model_(model),
        loop_(loop),
        old_body_(model.subgraphs[loop.body]),
        unrolled_(unrolled),
        options_(options),
        graph_(graph),
        lists_(lists),
        body_{.graph = {.name = old_body_.name, .tensors = old_body_.tensors}, .site = graph.site()},
        stand_ins_(old_body_.tensors.size(), absent),
        positions_(old_body_.inputs.size(), absent) {}

  std::optional<std::vector<int>> add(const std::vector<LoopVariable>& variables) {
    add_counter();
    for (size_t i = 0; i < variables.size(); ++i) {
      bind(i, variables[i]);
    }
    copy_operators();
    for (size_t i = 0; i < variables.size(); ++i) {
      carry(i, variables[i]);
    }
    Model with_body = model_;
    with_body.subgraphs.push_back(body_.graph);
    specialize(with_body, static_cast<int>(model_.subgraphs.size()));
    if (!is_static(with_body.subgraphs.back())) {
      return std::nullopt;
    }
    return results_of(variables, add_while(std::move(with_body.subgraphs.back())));
  }

 private:
  /// A variable of the new loop, which stays as it is until it is given a next value.
  int add_variable(int initial, std::string_view role) {
    const int input = body_.add(graph_.tensor(initial).type, graph_.tensor(initial).shape, role);
    initial_.push_back(initial);
    body_.graph.inputs.push_back(input);
    body_.graph.outputs.push_back(input);
    return input;
  }

  int last_position() const { return static_cast<int>(initial_.size()) - 1; }
  int counter() const { return body_.graph.inputs.front(); }
  int in_new_body(int tensor) const {
    return tensor == absent || stand_ins_[tensor] == absent ? tensor : stand_ins_[tensor];
  }

  void add_counter() {
    add_variable(graph_.add_like(TensorType::INT32, {}, "start", Bytes::of(std::vector{0})), "step");
    body_.graph.outputs.back() = body_.emit(OpCode::ADD, {counter(), body_.scalar(1)}, {}, "next_step");
  }

  /// Gives the old body's operators what they read of a variable.
  void bind(size_t position, const LoopVariable& variable) {
    const int input = old_body_.inputs[position];
    const int initial = unrolled_.steps.front()[input];
    if (variable.role == Role::counter) {
      stand_ins_[input] = counter();
    } else if (variable.role == Role::unchanged && graph_.tensor(initial).is_constant()) {
      body_.graph.tensors[input] = graph_.tensor(initial);
    } else if (variable.role != Role::collected && graph_.shape(initial)) {
      stand_ins_[input] = add_variable(initial, variable.role == Role::state ? "state" : "input");
      positions_[position] = last_position();
    }
    const int sequence = variable.role == Role::unchanged ? lists_.as_tensor(initial) : absent;
    if (sequence != absent && variable.row != absent) {
      const Shape shape = graph_.tensor(unrolled_.steps.front()[variable.row]).shape;
      stand_ins_[variable.row] = body_.reshape(read_row(sequence), shape);
    }
  }

  int read_row(int sequence) {
    const int input = add_variable(sequence, "inputs");
    // TFLite Micro gathers only real values, and no mask.
    if (options_.can_use(OpCode::GATHER) && graph_.tensor(sequence).type == TensorType::FLOAT32) {
      const Shape& shape = graph_.tensor(sequence).shape;
      return body_.emit(OpCode::GATHER, {input, counter()}, {shape.begin() + 1, shape.end()}, "input");
    }
    const int first = body_.slice_rows(input, 0, 1);
    body_.graph.outputs.back() = body_.shift_in(input, first);
    return first;
  }

  void copy_operators() {
    for (Operator op : old_body_.operators) {
      for (int& input : op.inputs) {
        input = in_new_body(input);
      }
      for (const int output : op.outputs) {
        std::string& name = body_.graph.tensors[output].name;
        name = name_in_layer(loop_.layer, name);
      }
      body_.graph.operators.push_back(std::move(op));
    }
  }

  /// Gives a variable its next value.
  void carry(size_t position, const LoopVariable& variable) {
    if (variable.role == Role::state) {
      body_.graph.outputs[positions_[position]] = in_new_body(old_body_.outputs[position]);
    } else if (variable.role == Role::collected) {
      const Tensor row = graph_.tensor(variable.rows.back());
      const int width = static_cast<int>(element_count(row.shape));
      const int input =
          add_variable(zeros(row.type, static_cast<int>(variable.rows.size()), width), "outputs");
      body_.graph.outputs.back() =
          body_.shift_in(input, body_.reshape(in_new_body(variable.row), {1, width}));
      positions_[position] = last_position();
    }
  }

  /// Made as the model runs, since a long sequence may be larger than the layer's weights.
  int zeros(TensorType type, int rows, int width) {
    const Value value = make_value(type, {1, width});
    const int row = graph_.add_like(type, value.shape, "zeros", Bytes(value.owner, value.bytes()));
    if (rows == 1) {
      return row;
    }
    const int padding =
        graph_.add_like(TensorType::INT32, {2, 2}, "padding", Bytes::of(std::vector{rows - 1, 0, 0, 0}));
    const int all = graph_.add_like(type, {rows, width}, "zeros");
    graph_.emit_unfolded(graph_.make(OpCode::PAD, {row, padding}, {all}));
    return all;
  }

  Subgraph condition() const {
    Builder condition{.graph = {.name = model_.subgraphs[loop_.condition].name}, .site = body_.site};
    for (const int input : body_.graph.inputs) {
      condition.graph.inputs.push_back(add_tensor(condition.graph, body_.graph.tensors[input]));
    }
    const int limit = condition.scalar(static_cast<int>(unrolled_.steps.size()));
    const int goes_on = condition.emit(OpCode::LESS, {condition.graph.inputs.front(), limit}, {}, "less");
    condition.graph.tensors[goes_on].type = TensorType::BOOL;
    condition.graph.outputs = {goes_on};
    return condition.graph;
  }

  std::vector<int> add_while(Subgraph body) {
    schema::WhileOptionsT options;
    options.cond_subgraph_index = graph_.add_subgraph(condition());
    options.body_subgraph_index = graph_.add_subgraph(std::move(body));
    std::vector<int> outputs;
    for (const int initial : initial_) {
      outputs.push_back(graph_.add_like(graph_.tensor(initial).type, graph_.tensor(initial).shape, ""));
    }
    Operator op = graph_.make(OpCode::WHILE, initial_, outputs);
    set_options(op, options);
    graph_.emit_unfolded(std::move(op));
    return outputs;
  }

  std::vector<int> results_of(const std::vector<LoopVariable>& variables, const std::vector<int>& outputs) {
    std::vector<int> results = unrolled_.results;
    for (size_t i = 0; i < variables.size(); ++i) {
      if (variables[i].role == Role::state && !graph_.tensor(results[i]).is_constant()) {
        results[i] = outputs[positions_[i]];
      }
    }
    for (size_t i = 0; i < variables.size(); ++i) {
      if (variables[i].role != Role::collected) {
        continue;
      }
      int last = absent;
      for (size_t state = 0; state < variables.size(); ++state) {
        const bool is_last_row =
            variables[state].role == Role::state &&
            graph_.have_same_elements(unrolled_.results[state], variables[i].rows.back());
        last = is_last_row ? results[state] : last;
      }
      const int sequence = as_sequence(outputs[positions_[i]], variables[i].rows, last);
      if (lists_.items_of(results[i]) != nullptr) {
        lists_.set_items(results[i], graph_.rows_of(sequence));
      } else {
        results[i] = sequence;
      }
    }
    return results;
  }

  /// With its last row taken from a state, if one has it, so that nothing is collected for that row alone.
  int as_sequence(int collected, const std::vector<int>& rows, int last) {
    const Shape row_shape = graph_.tensor(rows.back()).shape;
    Shape shape = row_shape;
    shape.insert(shape.begin(), static_cast<int>(rows.size()));
    if (last != absent && rows.size() == 1) {
      return graph_.reshape(last, shape);
    }
    const int sequence = graph_.reshape(collected, shape);
    if (last != absent) {
      graph_.set_last_row(sequence, graph_.reshape(last, row_shape));
    }
    return sequence;
  }

  const Model& model_;
  const RecurrentLoop& loop_;
  const Subgraph& old_body_;
  const UnrolledLoop& unrolled_;
  const RepairOptions& options_;
  StaticGraph& graph_;
  TensorLists& lists_;
  Builder body_;                // It starts with the old body's tensors, at their indices.
  std::vector<int> stand_ins_;  // For those of them that something else now holds.
  std::vector<int> initial_;    // The new variables' first values, in `graph_`.
  std::vector<int> positions_;  // Of each old variable among the new.
};

}  // namespace

std::optional<std::vector<int>> add_static_loop(const Model& model, const RecurrentLoop& loop,
                                                const UnrolledLoop& unrolled, const RepairOptions& options,
                                                StaticGraph& graph, TensorLists& lists) {
  // The unrolled steps are left to be dropped as dead, which those with an effect never are.
  if (unrolled.steps.size() < 2 ||
      has_side_effects(model, model.subgraphs[loop.loop.subgraph], model.op(loop.loop))) {
    return std::nullopt;
  }
  const auto variables = loop_variables(model.subgraphs[loop.body], unrolled, graph, lists);
  return variables ? StaticLoop(model, loop, unrolled, options, graph, lists).add(*variables) : std::nullopt;
}

void drop_unread_variables(Model& model, Place loop) {
  const GraphView caller(model.subgraphs[loop.subgraph]);
  Operator& op = model.subgraphs[loop.subgraph].operators[loop.index];
  const std::vector<int> called = called_subgraphs(op);
  Subgraph& body = model.subgraphs[called[1]];
  // The first is the counter.
  for (size_t position = op.outputs.size() - 1; position > 0; --position) {
    const int result = op.outputs[position];
    if (!caller.readers(result).empty() || caller.is_output(result) ||
        feeds_another_variable(body, position)) {
      continue;
    }
    for (auto* ends :
         {&op.inputs, &op.outputs, &model.subgraphs[called[0]].inputs, &body.inputs, &body.outputs}) {
      ends->erase(ends->begin() + static_cast<ptrdiff_t>(position));
    }
  }
}

}  // namespace tqlint
