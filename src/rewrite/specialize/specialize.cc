#include "rewrite/specialize/specialize.h"

#include <algorithm>
#include <map>

#include "model/links.h"
#include "ops/table.h"
#include "rewrite/specialize/shortcuts.h"
#include "rewrite/specialize/static_loop.h"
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

class PartialEvaluator {
 public:
  PartialEvaluator(const Model& model, std::span<const RecurrentLoop> loops, const RepairOptions& options,
                   Specialized& result)
      : model_(model), loops_(loops), options_(options), result_(result), graph_(model), lists_(graph_) {}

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

  std::span<const Subgraph> added_subgraphs() const { return graph_.added_subgraphs(); }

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
    return scope.step ? fmt::format("{}_step{}", name_in_layer(scope.layer, name), *scope.step) : name;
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
    graph_.infer_shapes_of(op);
    const bool keeps_reversals =
        loops_.empty() || (options_.keeps_loops && options_.can_use(OpCode::REVERSE_V2));
    const Setting outside = keeps_reversals ? Setting::no_unrolling : Setting::beside_loop;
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

  bool visit_all(Scope& scope) {
    const Subgraph& source = model_.subgraphs[scope.subgraph];
    for (int index = 0; index < std::ssize(source.operators); ++index) {
      if (!visit(scope, {scope.subgraph, index})) {
        return false;
      }
    }
    return true;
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
    UnrolledLoop unrolled{.results = values_of(caller, op.inputs)};
    for (outcome.steps = 0;; ++outcome.steps) {
      const std::optional<bool> is_running = goes_on(loop, unrolled.results, outcome.steps);
      if (is_running == false) {
        break;
      }
      if (!is_running || outcome.steps >= (options_.keeps_loops ? max_loop_steps : max_unrolled_steps)) {
        outcome.kind = is_running ? Kind::too_long : Kind::open_length;
        return false;
      }
      Scope step = enter_step(loop.body, unrolled.results, loop, outcome.steps);
      if (!visit_all(step)) {
        return false;
      }
      unrolled.results = values_of(step, body.outputs);
      unrolled.steps.push_back(std::move(step.values));
    }
    const std::optional<std::vector<int>> kept = keep_loop(loop, unrolled);
    if (!kept && outcome.steps > max_unrolled_steps) {
      outcome = {Kind::too_long, max_unrolled_steps};
      return false;
    }
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      caller.values[op.outputs[i]] = kept ? (*kept)[i] : unrolled.results[i];
    }
    outcome.kind = kept ? Kind::kept : Kind::unrolled;
    return true;
  }

  std::optional<std::vector<int>> keep_loop(RecurrentLoop loop, const UnrolledLoop& unrolled) {
    if (!options_.keeps_loops) {
      return std::nullopt;
    }
    const Operator& op = model_.op(loop.loop);
    const Place origin = model_.tensor({loop.loop.subgraph, op.outputs.front()}).origin;
    // Converters give the tensors of all loops the same names, and patterns must tell them apart.
    loop.layer = loop.layer.empty() ? fmt::format("loop{}", op.origin.index) : loop.layer;
    graph_.stand_at({loop.layer + "/while/loop", origin, op.origin});
    return add_static_loop(model_, loop, unrolled, options_, graph_, lists_);
  }

  const Model& model_;
  std::span<const RecurrentLoop> loops_;
  const RepairOptions& options_;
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

Specialized specialize(Model& model, int subgraph, std::span<const RecurrentLoop> loops,
                       const RepairOptions& options) {
  Specialized result{.loops = std::vector<LoopOutcome>(loops.size())};
  const int first_added = static_cast<int>(model.subgraphs.size());
  std::optional<Subgraph> built;
  // Each pass that fails marks one more loop to be left as it is.
  for (size_t pass = 0; pass <= loops.size() && !built; ++pass) {
    result.folded.clear();
    PartialEvaluator evaluator(model, loops, options, result);
    built = evaluator.run(subgraph);
    if (built) {
      std::ranges::copy(evaluator.added_subgraphs(), std::back_inserter(model.subgraphs));
    }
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
  for (int index = 0; index < std::ssize(model.subgraphs[subgraph].operators); ++index) {
    const std::vector<int> called = called_subgraphs(model.op({subgraph, index}));
    if (!called.empty() && called.front() >= first_added) {
      drop_unread_variables(model, {subgraph, index});
    }
  }
  return result;
}

}  // namespace tqlint
