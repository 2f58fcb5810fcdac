#include "base/text.h"
#include "lint/rule.h"
#include "rules/target/cpu_causes.h"
#include "target/fit.h"

namespace tqlint::ethosu_constraint_rule {
namespace {

Finding finding_for(const Prepared& stage, const CpuCause& cause) {
  Finding finding = finding_about(stage, cause);
  const std::string culprits = culprits_text(stage, cause);
  const std::string reason = printable(cause.violation.reason);
  if (cause.violation.limit->stops_compiler) {
    finding.message = fmt::format("Vela will refuse the whole model for {}, because {}", culprits, reason);
    return finding;
  }
  finding.message = fmt::format("{} will run on the slower CPU and not on the {}, because {}", culprits,
                                stage.deployed->fit->device, reason);
  finding.detail = fmt::format(". That is {}", work_share_text(stage, cause.operators));
  if (!cause.is_at_start && !cause.is_at_end) {
    finding.detail += ", and the NPU waits for it in the middle of each run";
  }
  return finding;
}

std::vector<Finding> check(const Prepared& stage) {
  return findings_about(stage, cpu_causes(stage), finding_for);
}

}  // namespace

Rule rule() {
  return {
      .id = "ethosu-constraint",
      .summary = "An operator breaks a limit of the Ethos-U compiler",
      .page = {.detects = "Operators that Vela 5.2 leaves to the CPU, for their kind or for their strides, "
                          "windows, sizes or types. It is a warning; a note for a little work at the end of "
                          "the graph; and an error if Vela refuses the file. A little is at most 1% of the "
                          "multiply-adds, which is a chosen default.",
               .hurts =
                   "The operator runs on the CPU, far more slowly, and TFLite Micro must then have a kernel "
                   "for it. A float operator never runs on the NPU: quantize the model to int8 first.",
               .example = "A GATHER on an Ethos-U55, or a convolution that is padded and has a stride of 4.",
               .remedy = "`--fix` replaces some such layers with operators that the NPU takes. Otherwise "
                         "rewrite the layer within the limit, or move it to an end of the model and leave it "
                         "out. Vela's accelerator configuration must be the board's."},
      .messages = {"The following shape/permutations are supported for transpose"},
      .general_messages = {"is a CPU only op", "<op> '<name>' is not supported on the NPU.",
                           "Placing on CPU instead", "Warning (supported operators) operator: <name>",
                           "Reason: Unsupported opType", "Reason: Unsupported kernel stride",
                           "Non-passthrough operation (<name>) could not run on NPU",
                           "Does not have valid TFLite Semantics. ... Vela|Ethos|NPU|IFM|OFM",
                           "Unsupported TensorFlow Lite semantics for <op>",
                           "operation is unknown or unsupported, placing on CPU",
                           "Input(s), Output and Weight tensors must have quantization parameters",
                           "Stride values for both width and height must be",
                           "Input network uses a feature that is currently not supported",
                           "IFM|OFM <name> must", "CPU operators = 5 ... NPU operators",
                           "NPU config mismatch."},
      .checks = {Check{check}},
      .targets = {Target::ethos_u},
  };
}

}  // namespace tqlint::ethosu_constraint_rule
