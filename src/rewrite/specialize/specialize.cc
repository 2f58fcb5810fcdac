#include "rewrite/specialize/specialize.h"

#include <algorithm>
#include <map>
#include <set>

#include "ops/table.h"
#include "rewrite/graph_view.h"
#include "rewrite/specialize/fused_lstm.h"
#include "rewrite/specialize/shortcuts.h"
#include "rewrite/specialize/tensor_lists.h"
#include "rewrite/tidy.h"
#include "runtime/failure.h"

namespace tqlint {
namespace {

using Kind = LoopOutcome::Kind;

/// Loops within loops multiply, so the work has a limit of its own.
constexpr size_t max_visits = 500'000;

/// One run of a subgraph: the tensor of the new graph that holds each of its own.
struct Scope {
  int subgraph = 0;
  std::vector<int> values;
  std::string layer;  ///< Of the loop that it is a step of.
  std::optional<int> step;
};

struct Operands {
  std::vector<int> inputs;
  std::vector<int> outputs;
};

/// A loop whose hidden states a fused operator has already computed.
struct Fusion {
  LstmCell cell;
  std::vector<int> inputs;  ///< By step.
  std::vector<int> hidden;
};

/// Whether what the operator writes is joined to something else with its scale unchanged, as the two halves
/// of a bidirectional layer are.
bool feeds_a_join(const GraphView& view, int op) {
  std::set<int> reached(view.op(op).outputs.begin(), view.op(op).outputs.end());
  for (int next = op + 1; next < view.size(); ++next) {
    const Operator& reader = view.op(next);
    if (std::ranges::none_of(reader.inputs, [&](int input) { return reached.contains(input); })) {
      continue;
    }
    const IntegerForm form = definition_of(reader).quantization.form;
    if (form == IntegerForm::joins) {
      return true;
    }
    if (form == IntegerForm::same_scale || is_list_operator(reader)) {
      reached.insert(reader.outputs.begin(), reader.outputs.end());
    }
  }
  return false;
}

class Evaluator {
 public:
  Evaluator(const Model& model, std::span<const RecurrentLoop> loops, bool may_fuse, Specialized& result)
      : model_(model), loops_(loops), may_fuse_(may_fuse), result_(result), graph_(model), lists_(graph_) {}

  /// Nothing if a loop turned out not to be evaluable; the result then says which.
  std::optional<Subgraph> run(int subgraph) {
    const Subgraph& source = model_.subgraphs[subgraph];
    std::vector<int> inputs;
    for (const int input : source.inputs) {
      inputs.push_back(graph_.add_input(source.tensors[input]));
    }
    Scope scope = enter(subgraph, inputs);
    if (!visit_all(scope)) {
      return std::nullopt;
    }
    std::vector<const Tensor*> ports;
    for (const int output : source.outputs) {
      ports.push_back(&source.tensors[output]);
    }
    Subgraph built = graph_.finish(values_of(scope, source.outputs), ports);
    built.name = source.name;
    return built;
  }

 private:
  Scope enter(int subgraph, const std::vector<int>& arguments) const {
    const Subgraph& source = model_.subgraphs[subgraph];
    require(source.inputs.size() == arguments.size() && std::ranges::count(arguments, absent) == 0,
            "its operands are not those of subgraph {}", subgraph);
    Scope scope{.subgraph = subgraph, .values = std::vector(source.tensors.size(), absent)};
    for (size_t i = 0; i < arguments.size(); ++i) {
      scope.values[source.inputs[i]] = arguments[i];
    }
    return scope;
  }

  /// A tensor that no operator writes is copied once, which is how steps share their weights.
  int value_of(const Scope& scope, int tensor) {
    if (tensor == absent || scope.values[tensor] != absent) {
      return tensor == absent ? absent : scope.values[tensor];
    }
    const Place place{scope.subgraph, tensor};
    if (!copies_.contains(place)) {
      copies_[place] = graph_.add_tensor(model_.tensor(place));
    }
    return copies_[place];
  }

  std::vector<int> values_of(const Scope& scope, std::vector<int> tensors) {
    for (int& tensor : tensors) {
      tensor = value_of(scope, tensor);
    }
    return tensors;
  }

  static std::string name_in(const Scope& scope, const std::string& name) {
    if (!scope.step) {
      return name;
    }
    const bool lacks_layer = !scope.layer.empty() && name.find(scope.layer) == std::string::npos;
    return fmt::format("{}{}_step{}", lacks_layer ? scope.layer + "/" : "", name, *scope.step);
  }

  void stand_at(const Scope& scope, const Operator& op) {
    if (!op.outputs.empty()) {
      const Tensor& output = model_.tensor({scope.subgraph, op.outputs.front()});
      graph_.stand_at({name_in(scope, output.name), output.origin, op.origin});
    }
  }

  void copy_operator(Scope& scope, const Operator& source) {
    Operator op = source;
    op.debug_metadata_index = absent;
    op.inputs = values_of(scope, op.inputs);
    op.intermediates = values_of(scope, op.intermediates);
    for (int& output : op.outputs) {
      Tensor tensor = model_.tensor({scope.subgraph, output});
      tensor.name = name_in(scope, tensor.name);
      const int copy = tensor.is_variable ? value_of(scope, output) : graph_.add_tensor(std::move(tensor));
      output = scope.values[output] = copy;
    }
    graph_.foresee(op);
    const Setting outside = loops_.empty() ? Setting::no_loops : Setting::beside_loop;
    const int same = is_list_operator(op) ? lists_.follow(op)
                                          : shortcut(graph_, op, scope.step ? Setting::in_loop : outside);
    if (same != absent) {
      scope.values[source.outputs.front()] = same;
    }
    const bool is_folded = same != absent ? graph_.tensor(same).is_constant() : graph_.emit(std::move(op));
    if (is_folded && !scope.step) {
      result_.folded.push_back(source.origin);
    }
  }

  /// What does not change from step to step, such as transposed weights, is computed once.
  bool reuse_last_step(Scope& scope, Place place) {
    const Operator& op = model_.op(place);
    const auto last = last_step_.find(place);
    if (last == last_step_.end() || last->second.inputs != values_of(scope, op.inputs)) {
      return false;
    }
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      scope.values[op.outputs[i]] = last->second.outputs[i];
    }
    return true;
  }

  void remember(const Scope& scope, Place place) {
    const Operator& op = model_.op(place);
    const OpDefinition& definition = definition_of(op);
    if (scope.step && definition.prepare != nullptr && definition.dependence != Dependence::state &&
        !has_side_effects(model_, model_.subgraphs[place.subgraph], op)) {
      last_step_[place] = {values_of(scope, op.inputs), values_of(scope, op.outputs)};
    }
  }

  bool visit(Scope& scope, Place place) {
    require<Unsupported>(++visits_ <= max_visits, "its loops come to over {} operators", max_visits);
    stand_at(scope, model_.op(place));
    const size_t loop = std::ranges::find(loops_, place, &RecurrentLoop::loop) - loops_.begin();
    try {
      if (loop < loops_.size() && result_.loops[loop].kind != Kind::too_long &&
          result_.loops[loop].kind != Kind::open_length) {
        return run_loop(scope, loops_[loop], result_.loops[loop]);
      }
      if (!reuse_last_step(scope, place)) {
        copy_operator(scope, model_.op(place));
        remember(scope, place);
      }
    } catch (const Error&) {
      rethrow_at(model_, place);
    }
    return true;
  }

  /// With a fusion, the step takes its hidden state from there, and the cell's own operators end up dead.
  bool visit_all(Scope& scope, const Fusion* fusion = nullptr) {
    const Subgraph& source = model_.subgraphs[scope.subgraph];
    for (int index = 0; index < std::ssize(source.operators); ++index) {
      if (!visit(scope, {scope.subgraph, index})) {
        return false;
      }
      if (fusion != nullptr &&
          source.operators[index].outputs == std::vector{source.outputs[fusion->cell.hidden]} &&
          scope.values[fusion->cell.step_input] == fusion->inputs[scope.step.value_or(0)]) {
        scope.values[source.outputs[fusion->cell.hidden]] = fusion->hidden[scope.step.value_or(0)];
      }
    }
    return true;
  }

  /// The builtin starts from zeros, and does not give out its last cell state.
  std::optional<Fusion> fuse(const RecurrentLoop& loop, const std::vector<int>& variables) {
    const Operator& op = model_.op(loop.loop);
    std::optional<LstmCell> cell = match_lstm_cell(model_.subgraphs[loop.body]);
    if (!cell || !graph_.is_zero(variables[cell->hidden]) || !graph_.is_zero(variables[cell->state])) {
      return std::nullopt;
    }
    const GraphView caller(model_.subgraphs[loop.loop.subgraph]);
    const int last_state = op.outputs[cell->state];
    if (!caller.readers(last_state).empty() || caller.is_output(last_state)) {
      return std::nullopt;
    }
    const int sequence = lists_.as_tensor(variables[cell->sequence]);
    const Shape shape = graph_.shape(sequence).value_or(Shape{});
    if (shape.size() != 3 || shape[0] < 2 || shape[2] != cell->features ||
        graph_.shape(variables[cell->hidden]) != Shape{shape[1], cell->units}) {
      return std::nullopt;
    }
    // TensorFlow's quantizer gives a joined output a scale other than its state's, which ruins it.
    if (shape[0] <= max_unrolled_steps && feeds_a_join(caller, loop.loop.index)) {
      return std::nullopt;
    }
    const Tensor& hidden = model_.tensor({loop.loop.subgraph, op.outputs[cell->hidden]});
    graph_.stand_at({loop.layer.empty() ? hidden.name : loop.layer + "/lstm", hidden.origin, op.origin});
    const int fused = add_fused_lstm(graph_, *cell, sequence);
    return Fusion{std::move(*cell), graph_.rows_of(sequence), graph_.rows_of(fused)};
  }

  Scope enter_step(int subgraph, const std::vector<int>& variables, const RecurrentLoop& loop,
                   int step) const {
    Scope scope = enter(subgraph, variables);
    scope.layer = loop.layer;
    scope.step = step;
    return scope;
  }

  /// Nothing if the condition depends on more than shapes and constants.
  std::optional<bool> goes_on(const RecurrentLoop& loop, const std::vector<int>& variables, int step) {
    Scope scope = enter_step(loop.condition, variables, loop, step);
    const std::vector<int>& outputs = model_.subgraphs[loop.condition].outputs;
    if (outputs.size() != 1 || !visit_all(scope)) {
      return std::nullopt;
    }
    const std::optional<std::vector<int64_t>> answer = graph_.integers(value_of(scope, outputs.front()));
    return answer && answer->size() == 1 ? std::optional(answer->front() != 0) : std::nullopt;
  }

  bool run_loop(Scope& caller, const RecurrentLoop& loop, LoopOutcome& outcome) {
    const Operator& op = model_.op(loop.loop);
    const Subgraph& body = model_.subgraphs[loop.body];
    require(op.inputs.size() == op.outputs.size() && op.inputs.size() == body.outputs.size() &&
                std::ranges::count(op.inputs, absent) == 0,
            "its variables differ in number from step to step");
    std::vector<int> variables = values_of(caller, op.inputs);
    std::optional<Fusion> fusion = may_fuse_ ? fuse(loop, variables) : std::nullopt;
    for (outcome.steps = 0;; ++outcome.steps) {
      const std::optional<bool> is_running = goes_on(loop, variables, outcome.steps);
      if (is_running == false) {
        break;
      }
      if (fusion && outcome.steps == std::ssize(fusion->inputs)) {
        fusion.reset();
      }
      if (!is_running || (!fusion && outcome.steps >= max_unrolled_steps)) {
        outcome.kind = is_running ? Kind::too_long : Kind::open_length;
        return false;
      }
      Scope step = enter_step(loop.body, variables, loop, outcome.steps);
      if (!visit_all(step, fusion ? &*fusion : nullptr)) {
        return false;
      }
      variables = values_of(step, body.outputs);
      if (fusion && variables[fusion->cell.hidden] != fusion->hidden[outcome.steps]) {
        fusion.reset();  // The loop reads its sequence in another order.
      }
    }
    for (size_t i = 0; i < variables.size(); ++i) {
      caller.values[op.outputs[i]] = variables[i];
    }
    outcome.kind = fusion ? Kind::fused : Kind::unrolled;
    return true;
  }

  const Model& model_;
  std::span<const RecurrentLoop> loops_;
  bool may_fuse_;
  Specialized& result_;
  StaticGraph graph_;
  TensorLists lists_;
  std::map<Place, int> copies_;
  std::map<Place, Operands> last_step_;
  size_t visits_ = 0;
};

void rebind(std::vector<Signature::Binding>& bindings, const std::vector<int>& before,
            const std::vector<int>& after) {
  for (Signature::Binding& binding : bindings) {
    const auto found = std::ranges::find(before, binding.tensor);
    require(found != before.end(), "'{}' of a signature is not an input or an output of its graph",
            binding.name);
    binding.tensor = after[found - before.begin()];
  }
}

}  // namespace

Specialized specialize(Model& model, int subgraph, std::span<const RecurrentLoop> loops, bool may_fuse) {
  Specialized result{.loops = std::vector<LoopOutcome>(loops.size())};
  std::optional<Subgraph> built;
  // Each pass that fails marks one more loop to be left as it is.
  for (size_t pass = 0; pass <= loops.size() && !built; ++pass) {
    result.folded.clear();
    built = Evaluator(model, loops, may_fuse, result).run(subgraph);
  }
  if (!built) {
    fail("its loops could not be evaluated");
  }
  const Subgraph& before = model.subgraphs[subgraph];
  for (Signature& signature : model.signatures) {
    if (signature.subgraph == subgraph) {
      rebind(signature.inputs, before.inputs, built->inputs);
      rebind(signature.outputs, before.outputs, built->outputs);
    }
  }
  model.subgraphs[subgraph] = std::move(*built);
  return result;
}

}  // namespace tqlint
