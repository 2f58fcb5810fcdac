#include "base/text.h"
#include "lint/producer.h"
#include "lint/rule.h"
#include "rules/support/micro_findings.h"
#include "rules/support/operators.h"
#include "rules/target/islands.h"
#include "target/fit.h"
#include "target/micro/arena.h"

namespace tqlint::micro_op_missing_rule {
namespace {

/// How to spell an operator with ones that TFLite Micro has.
std::string rewrite_of(const Model& model, OpCode code) {
  switch (code) {
    case OpCode::GELU:
      return "Write it as x * sigmoid(1.702 * x), which is within 0.021 of it.";
    case OpCode::TILE:
      return "Let the next operator broadcast, or concatenate the copies.";
    case OpCode::POW:
      return "Write a small whole power as a product, such as x * x * x.";
    case OpCode::SELECT:
      return "SELECT_V2 has a kernel for real numbers, and integers can be selected by arithmetic.";
    case OpCode::RELU_N1_TO_1:
    case OpCode::RELU_0_TO_1:
      return "Write it as a minimum and a maximum.";
    case OpCode::TOPK_V2:
    case OpCode::NON_MAX_SUPPRESSION_V4:
    case OpCode::NON_MAX_SUPPRESSION_V5:
      return "End the model before this step, and do it in the application.";
    case OpCode::RANGE:
      return "It is usually there for a dynamic size. " + fix_sizes_help(model);
    case OpCode::DENSIFY:
      return "Export the model without sparse weights.";
    case OpCode::CUSTOM:
      return "The application must bring a kernel of its own, and register it with AddCustom.";
    default:
      return "Rewrite it with operators that have kernels, or move it into the application.";
  }
}

Finding missing_kernel(const Prepared& stage, const Stopped& stopped) {
  const Operator& op = stage.deployed->fit->model.op(stopped.operators.front());
  Finding finding = stopped_finding(stage, stopped, rewrite_of(stage.model, op.code));
  if (op.code == OpCode::CUSTOM && !op.custom_code.starts_with("Flex")) {
    finding.severity = Severity::warning;
  }
  return finding;
}

/// Registering the operators of variables is not enough.
std::optional<Finding> variable_store(const Prepared& stage) {
  for (const Place place : operators_for_micro(stage)) {
    const Model& model = stage.deployed->fit->model;
    if (model.op(place).code != OpCode::VAR_HANDLE) {
      continue;
    }
    const size_t count = resource_variable_count(model);
    return Finding{
        .severity = Severity::note,
        .message = "TFLite Micro's interpreter needs a MicroResourceVariables",
        .detail = fmt::format(": the model has {}", counted(count, "variable")),
        .help = fmt::format("Create it in the arena, and pass it to the interpreter:\n"
                            "  auto* allocator = tflite::MicroAllocator::Create(arena, arena_size);\n"
                            "  auto* variables = tflite::MicroResourceVariables::Create(allocator, {});\n"
                            "  tflite::MicroInterpreter interpreter(model, resolver, allocator, variables);",
                            count),
        .explains = {"VAR_HANDLE requires resource variables."},
        .location = {.op = model.op(place).origin}};
  }
  return std::nullopt;
}

std::vector<Finding> check(const Prepared& stage) {
  std::vector<Finding> findings;
  for (const Stopped& stopped : stopped_operators(stage, {MicroGap::Kind::no_kernel})) {
    findings.push_back(missing_kernel(stage, stopped));
  }
  advise_extraction(stage, findings);
  if (std::optional<Finding> note = variable_store(stage)) {
    findings.insert(findings.begin(), std::move(*note));
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "micro-op-missing",
      .summary = "An operator is not registered, or has no TFLite Micro kernel",
      .page = {.detects =
                   "With `--target micro`, operators of the quantized graph for which TFLite Micro has no "
                   "kernel, such as GELU, TILE, POW and TOPK_V2. With `--target ethos-u`, those of them that "
                   "stay on the CPU. A custom operator is a warning, since the application may bring its "
                   "kernel. A note says if the interpreter needs a `MicroResourceVariables`.",
               .hurts = "`AllocateTensors` fails, as it does for an operator that the application did not "
                        "add to its resolver. Conversion adds operators that the author never wrote: "
                        "EXPAND_DIMS and RESHAPE for a Conv1D, SHAPE and PACK for a dynamic batch, and "
                        "QUANTIZE at the interface. Older builds blame the operator's version, wrongly.",
               .example = "A `MicroMutableOpResolver<4>` with the four layers of the Keras model, and no "
                          "`AddReshape()`.",
               .remedy = "Copy the resolver's lines from the `--verbose` report. Fix the batch size to "
                         "remove the shape operators. Rewrite operators that have no kernel, or leave them "
                         "to the application with `--inputs` or `--outputs`."},
      .messages =
          {"Didn't find op for builtin opcode '<op>' ... Failed to get registration from op code",
           "Couldn't register builtin|custom op #25", "Did not find a parser for <op>",
           "Didn't find op for builtin opcode '<op>' version '1' ... so the resolver lacks the operator"},
      .general_messages = {"Didn't find op for builtin opcode '<name>'",
                           "Failed to get registration from op code", "Missing registration for opcode_index",
                           "AllocateTensors() failed",
                           "MicroMutableOpResolver<name> has no member named 'Add<name>'",
                           "Calling AddBuiltin with the same op more than once",
                           "NOT IMPLEMENTED: Unsupported layer types"},
      .superseded_by = {{"custom-op"}},
      .checks = {Check{check}},
      .targets = targets_with(&TargetTraits::runs_micro),
  };
}

}  // namespace tqlint::micro_op_missing_rule
