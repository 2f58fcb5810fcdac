// Resource variables: tensors that outlive a run and are reached through a handle.

#include <cstdint>
#include <string>
#include <vector>

#include "model/options.h"
#include "ops/control/passing_operator.h"
#include "ops/definition.h"

namespace tqlint::variables_ops {
namespace {

/// One string for the container and the name, which together identify a variable.
std::string variable_name(const Operator& op) {
  const auto& options = options_of<schema::VarHandleOptionsT>(op);
  return fmt::format("{}:{}{}", options.container.size(), options.container, options.shared_name);
}

void check_operands(const Node& node, size_t inputs, size_t outputs) {
  require(node.inputs.size() == inputs && node.outputs.size() == outputs,
          "it has {} inputs and {} outputs, but must have {} and {}", node.inputs.size(), node.outputs.size(),
          inputs, outputs);
}

void check_handle(const Operand& handle) {
  require(handle.type == TensorType::RESOURCE || handle.type == TensorType::INT32,
          "the handle '{}' is {}, but must be a resource", handle.tensor->name, name_of(handle.type));
}

Value& variable_of(const Call& call) {
  const std::span<const int32_t> handle = call.in<int32_t>(0);
  require(handle.size() == 1, "the handle has {} elements, but must have one", handle.size());
  return call.host.variable(handle.front());
}

Kernel prepare_handle(const Node& node) {
  check_operands(node, 0, 1);
  check_handle(node.output());
  return [name = variable_name(node.op), type = node.output().type](const Call& call) {
    *call.outputs[0] = make_value(type, {});
    call.out<int32_t>().front() = call.host.variable_id(name);
  };
}

Kernel prepare_read(const Node& node) {
  check_operands(node, 1, 1);
  check_handle(node.input(0));
  return [type = node.output().type](const Call& call) {
    const Value& variable = variable_of(call);
    require<KernelFailure>(variable.data != nullptr,
                           "the variable is read before anything is assigned to it");
    if (variable.type != type) {
      fail<KernelFailure>("the variable holds {}, but is read as {}", name_of(variable.type), name_of(type));
    }
    *call.outputs[0] = clone(variable);
  };
}

Kernel prepare_assign(const Node& node) {
  check_operands(node, 2, 0);
  check_handle(node.input(0));
  require(node.has_input(1), "the value to assign is missing");
  return [](const Call& call) { variable_of(call) = clone(*call.inputs[1]); };
}

std::vector<Tie> handle_ties(const Operator& op) {
  return {{.output = 0, .variable = variable_name(op)}};
}

std::vector<Tie> read_ties(const Operator& /*op*/) {
  return {{.inputs = {0}, .output = 0}};
}

std::vector<Tie> assign_ties(const Operator& /*op*/) {
  return {{.inputs = {0, 1}}};
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {
      passing_operator(OpCode::VAR_HANDLE, prepare_handle, handle_ties),
      passing_operator(OpCode::READ_VARIABLE, prepare_read, read_ties),
      passing_operator(OpCode::ASSIGN_VARIABLE, prepare_assign, assign_ties),
  };
}

}  // namespace tqlint::variables_ops
