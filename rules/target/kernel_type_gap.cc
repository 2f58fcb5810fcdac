#include <algorithm>

#include "lint/producer.h"
#include "lint/rule.h"
#include "model/edit.h"
#include "rules/support/micro_findings.h"
#include "rules/support/operators.h"
#include "rules/support/size_origin.h"
#include "target/fit.h"
#include "target/micro/traps.h"

namespace tqlint::kernel_type_gap_rule {
namespace {

using Kind = MicroGap::Kind;

std::string help_for(const Prepared& stage, const Stopped& stopped) {
  const bool is_ours = stage.deployed->layout.has_value();
  const OpCode code = stage.deployed->fit->model.op(stopped.operators.front()).code;
  const std::string start = is_ours ? "" : "Quantize the float model with tqlint --target micro. ";
  if (code == OpCode::SPACE_TO_BATCH_ND && stopped.gap.kind == Kind::type) {
    return start + "--fix folds it into its dilated convolution, and --allow float leaves it in float.";
  }
  if (code == OpCode::RELU6 || stopped.gap.kind == Kind::hybrid) {
    return start + export_again_help(stage.model);
  }
  switch (code) {
    case OpCode::CONCATENATION:
      return "Join them in several steps.";
    case OpCode::RESIZE_BILINEAR:
      if (stopped.gap.kind == Kind::type) {
        return "Resize by a power of two, or in smaller steps. Or pass --allow float to leave it in float.";
      }
      break;
    case OpCode::ARG_MAX:
    case OpCode::ARG_MIN:
      if (stopped.gap.kind == Kind::variant) {
        return worded_for(stage.model,
                          {.general = "Make its result int32, or leave the choice to the application.",
                           .keras = "Ask for int32:\n  tf.argmax(x, axis, output_type=tf.int32)"});
      }
      break;
    default:
      break;
  }
  switch (stopped.gap.kind) {
    case Kind::type:
      return start +
             "Pass --allow float to leave it in float, which is slow on a core with no floating point.";
    case Kind::index:
      return "Make that operand int32.";
    case Kind::computed:
      return fix_sizes_help(stage.model);
    default:
      return "Rewrite this step in a form that the kernel supports, or move it into the application.";
  }
}

/// tqlint's own files always hold their weights inline.
std::optional<Finding> weights_outside(const Prepared& stage) {
  if (traits_of(stage.config.device).accelerator || stage.deployed->layout ||
      find_metadata(stage.deployed->fit->model, "buffer_location") == nullptr) {
    return std::nullopt;
  }
  return Finding{
      .message =
          "the file stores its weights outside the flatbuffer, and TFLite Micro cannot read them there",
      .help = "Quantize the float model with tqlint, which writes them inline."};
}

/// A static arena starts as zeros, and one from the heap does not.
std::optional<Finding> needs_zeroed_arena(const Prepared& stage) {
  std::vector<Place> operators = operators_for_micro(stage);
  const Trap* trap = nullptr;
  std::erase_if(operators, [&](Place op) {
    const std::vector<const Trap*> traps =
        traps_at(stage.deployed->fit->model, op, stage.config.device.target);
    const auto found = std::ranges::find(traps, Kernels::reference, &Trap::kernels);
    trap = found == traps.end() ? trap : *found;
    return found == traps.end();
  });
  if (trap == nullptr) {
    return std::nullopt;
  }
  Finding finding{.severity = Severity::warning,
                  .message = fmt::format("{}{} works only in an arena that starts as zeros, because {}",
                                         operator_text(stage.deployed->fit->model, operators.front()),
                                         and_more(operators.size(), "operator"), trap->condition),
                  .help = std::string(trap->advice),
                  .superseded_by = {error_at_its_operators}};
  point_at(stage, operators, finding);
  return finding;
}

std::vector<Finding> check(const Prepared& stage) {
  std::vector<Finding> findings = those_found({weights_outside(stage), needs_zeroed_arena(stage)});
  for (const Stopped& stopped :
       stopped_operators(stage, {Kind::hybrid, Kind::type, Kind::index, Kind::computed, Kind::variant})) {
    findings.push_back(stopped_finding(stage, stopped, help_for(stage, stopped)));
    if (const Place op = findings.back().location.op; op.exists() && computes_size(stage.model, op)) {
      findings.back().superseded_by.push_back({"dynamic-shape", SameCause::Scope::model});
    }
  }
  return findings;
}

}  // namespace

Rule rule() {
  return {
      .id = "kernel-type-gap",
      .summary = "The target has the operator, but not in this type or form",
      .page =
          {.detects =
               "With `--target micro`, an operator whose kernel lacks its type, needs an operand to "
               "be a constant or int32, or has another limit, such as ten inputs to a CONCATENATION. "
               "With `--target ethos-u`, those of them that stay on the CPU. A float SPACE_TO_BATCH_ND that "
               "pads needs an arena of zeros, so tqlint writes a PAD before it, and warns where it cannot.",
           .hurts = "The converter's table of quantizable operators is kept apart from the kernels, so "
                    "conversion succeeds and the file does not run. A few kernels run and give wrong "
                    "results with no error: an int8 SPACE_TO_BATCH_ND that pads, a RELU6 that rescales, "
                    "an int16 GREATER. TFLite Micro's DEQUANTIZE takes no float16 weights, and few "
                    "builtins anywhere take float64, int64, bool or strings. Where the converter itself "
                    "refuses a builtin, its operands have such a type, or too many dimensions.",
           .example = "The converter quantizes EXP, LOG and SQRT, which TFLite Micro takes only in float32.",
           .remedy = "Pass `--allow float`, which leaves in float just the operators that lack the type, "
                     "or rewrite the step. For an old LiteRT, pass `--runtime-version`. For a type that "
                     "was never quantized, cast to float32 or int32 in the source model. A newer runtime "
                     "may have the kernel."},
      .messages = {"Type <type> (2) is not supported",
                   "Type 9 is not supported ... Type code 9 stands for",
                   "Does not support type 9, requires",
                   "Does not support type other than",
                   "doesn't support type: <type>",
                   "doesn't support input|data type <type>",
                   "Unsupported combination of input|data <name> types",
                   "only supports <types> got <type>",
                   "only supports <types> got 9. ... stands for",
                   "Only <types> supported currently, got <type>",
                   "Input <type>, output <type> not supported.",
                   "Input type <type> with Output type <type> is not currently supported.",
                   "Output type is <type>, requires float",
                   "Output type is 9, requires float",
                   "input->type == kTfLiteInt8 || input->type == ... DEQUANTIZE ... failed to prepare",
                   "op operand|result #0 must be tensor of <types> values, but got 'tensor ... tfl",
                   "op failed to verify that <name> same element type ... tfl",
                   "failed to legalize operation 'tfl.<name>' that was explicitly marked illegal",
                   "Inputs and outputs not all float, uint8",
                   "Unexpected value for attribute 'T'. Expected 'DT_FLOAT'"},
      .general_messages = {"op operand|result #0 must be <types> but got 'tensor ... tf|tfl",
                           "invalid TFLite type:", "Failed to convert element type"},
      .superseded_by = {{"weight-format", SameCause::Scope::its_operator}},
      .checks = {Check{check}},
      .targets = targets_with(&TargetTraits::runs_micro),
  };
}

}  // namespace tqlint::kernel_type_gap_rule
