// Operators that run other subgraphs.

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "model/links.h"
#include "ops/control/passing_operator.h"
#include "ops/definition.h"
#include "ops/support/operands.h"

namespace tqlint::calls_ops {
namespace {

/// The most steps that a loop or a call may take, those of the loops and calls inside it included.
#ifdef TQLINT_FUZZING
constexpr size_t max_loop_steps = 10'000;  // Under the sanitizers, a million would pass for a hang.
#else
constexpr size_t max_loop_steps = 1'000'000;
#endif

/// Counts one run of a loop against the limit. Loops within loops draw on the allowance of the outermost,
/// which runs on the same thread; with one each, nesting would multiply it.
class StepCounter {
 public:
  StepCounter() {
    if (depth++ == 0) {
      steps = 0;
    }
  }
  ~StepCounter() { --depth; }
  StepCounter(const StepCounter&) = delete;
  StepCounter& operator=(const StepCounter&) = delete;

  static void count() {
    if (++steps > max_loop_steps) {
      fail<Unsupported>("it has not ended after {}, the most that tqlint runs",
                        counted(max_loop_steps, "step"));
    }
  }

 private:
  static inline thread_local int depth = 0;
  static inline thread_local size_t steps = 0;
};

std::vector<int> callees(const Node& node, size_t least) {
  std::vector<int> subgraphs = called_subgraphs(node.op);
  require(subgraphs.size() >= least, "its options do not say which subgraphs it runs");
  return subgraphs;
}

/// Throws unless `operands` fit `ports`, which are the inputs or outputs (`side`) of a subgraph.
void check_ports(const Model& model, int subgraph, const std::vector<int>& ports,
                 std::span<const Operand> operands, std::string_view side) {
  require(ports.size() == operands.size(), "subgraph {} has {}, but the operator has {} for it", subgraph,
          counted(ports.size(), side), operands.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    require<Unsupported>(operands[i].present(), "{} {} of subgraph {} is left out", side, i, subgraph);
    const TensorType type = model.tensor({subgraph, ports[i]}).type;
    require(type == operands[i].type, "{} {} of subgraph {} is {}, but '{}' is {}", side, i, subgraph,
            name_of(type), operands[i].tensor->name, name_of(operands[i].type));
  }
}

void check_arguments(const Node& node, int subgraph, std::span<const Operand> arguments) {
  check_ports(node.model, subgraph, node.model.subgraphs[subgraph].inputs, arguments, "input");
}

void check_results(const Node& node, int subgraph, std::span<const Operand> results) {
  check_ports(node.model, subgraph, node.model.subgraphs[subgraph].outputs, results, "output");
}

std::vector<Value> arguments_of(const Call& call, size_t first = 0) {
  std::vector<Value> arguments;
  for (const Value* input : call.inputs.subspan(first)) {
    arguments.push_back(*input);
  }
  return arguments;
}

void give(const Call& call, std::vector<Value> results) {
  for (size_t i = 0; i < results.size(); ++i) {
    *call.outputs[i] = std::move(results[i]);
  }
}

/// Calls that each make two more would otherwise run for ever with no loop.
std::vector<Value> counted_call(const Call& call, int subgraph, std::span<const Value> arguments) {
  const StepCounter counter;
  StepCounter::count();
  return call.host.run_subgraph(subgraph, arguments);
}

bool is_true(const Value& condition) {
  if (condition.type != TensorType::BOOL || condition.count() != 1) {
    fail<InvalidOperator>("the condition is {} {}, but must be one bool", name_of(condition.type),
                          to_string(condition.shape));
  }
  return condition.as<const uint8_t>().front() != 0;
}

Kernel prepare_while(const Node& node) {
  const std::vector<int> subgraphs = callees(node, 2);
  const int condition = subgraphs[0];
  const int body = subgraphs[1];
  require(node.model.subgraphs[condition].outputs.size() == 1,
          "the condition, subgraph {}, must have one output", condition);
  check_arguments(node, condition, node.inputs);
  check_arguments(node, body, node.inputs);
  check_results(node, body, node.inputs);
  check_results(node, body, node.outputs);
  return [condition, body](const Call& call) {
    const StepCounter counter;
    std::vector<Value> state = arguments_of(call);
    // Should the body never run, these are the outputs.
    std::ranges::transform(state, state.begin(), clone);
    while (is_true(call.host.run_subgraph(condition, state).front())) {
      StepCounter::count();
      state = call.host.run_subgraph(body, state);
    }
    give(call, std::move(state));
  };
}

/// The branches of an operator whose first input chooses one, and whose other inputs are its arguments.
std::vector<int> checked_branches(const Node& node, size_t least, TensorType selector) {
  require_type(node.input(0), selector, "input that chooses the branch");
  require(node.input(0).count() == 1, "the input that chooses the branch has shape {}, but must be one value",
          to_string(node.input(0).shape));
  std::vector<int> branches = callees(node, least);
  for (const int branch : branches) {
    check_arguments(node, branch, std::span(node.inputs).subspan(1));
    check_results(node, branch, node.outputs);
  }
  return branches;
}

Kernel prepare_if(const Node& node) {
  return [branches = checked_branches(node, 2, TensorType::BOOL)](const Call& call) {
    const int branch = is_true(*call.inputs[0]) ? branches[0] : branches[1];
    give(call, counted_call(call, branch, arguments_of(call, 1)));
  };
}

Kernel prepare_case(const Node& node) {
  return [branches = checked_branches(node, 1, TensorType::INT32)](const Call& call) {
    const int32_t index = call.in<int32_t>(0).front();
    const bool exists = index >= 0 && std::cmp_less(index, branches.size());
    give(call, counted_call(call, exists ? branches[index] : branches.back(), arguments_of(call, 1)));
  };
}

int checked_callee(const Node& node) {
  const int subgraph = callees(node, 1).front();
  check_arguments(node, subgraph, node.inputs);
  check_results(node, subgraph, node.outputs);
  return subgraph;
}

Kernel prepare_composite(const Node& node) {
  return [decomposition = checked_callee(node)](const Call& call) {
    give(call, counted_call(call, decomposition, arguments_of(call)));
  };
}

Kernel prepare_call_once(const Node& node) {
  require(node.inputs.empty() && node.outputs.empty(), "it must have no inputs and no outputs");
  return [initializer = checked_callee(node)](const Call& call) {
    if (call.host.first_call(initializer)) {
      call.host.run_subgraph(initializer, {});
    }
  };
}

/// The port at one position in each of the subgraphs.
std::vector<Place> ports_at(const std::vector<int>& subgraphs, int position) {
  std::vector<Place> ports;
  ports.reserve(subgraphs.size());
  for (const int subgraph : subgraphs) {
    ports.push_back({subgraph, position});
  }
  return ports;
}

/// Each value of a loop's state goes in, round and out again.
std::vector<Tie> loop_ties(const Operator& op) {
  const std::vector<int> subgraphs = called_subgraphs(op);
  std::vector<Tie> ties;
  ties.reserve(op.inputs.size());
  for (int i = 0; i < std::ssize(op.inputs); ++i) {
    ties.push_back({.inputs = {i},
                    .output = i,
                    .arguments = ports_at(subgraphs, i),
                    .results = {{subgraphs.back(), i}}});
  }
  return ties;
}

/// Of an operator whose inputs from `First` on are the arguments of whichever subgraph it runs.
template <int First>
std::vector<Tie> call_ties(const Operator& op) {
  const std::vector<int> subgraphs = called_subgraphs(op);
  std::vector<Tie> ties;
  for (int i = First; i < std::ssize(op.inputs); ++i) {
    ties.push_back({.inputs = {i}, .arguments = ports_at(subgraphs, i - First)});
  }
  for (int i = 0; i < std::ssize(op.outputs); ++i) {
    ties.push_back({.output = i, .results = ports_at(subgraphs, i)});
  }
  return ties;
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {
      passing_operator(OpCode::WHILE, prepare_while, loop_ties),
      passing_operator(OpCode::IF, prepare_if, call_ties<1>),
      passing_operator(OpCode::STABLEHLO_CASE, prepare_case, call_ties<1>),
      passing_operator(OpCode::STABLEHLO_COMPOSITE, prepare_composite, call_ties<0>),
      passing_operator(OpCode::CALL_ONCE, prepare_call_once, call_ties<0>),
  };
}

}  // namespace tqlint::calls_ops
