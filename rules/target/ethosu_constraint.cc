#include "lint/rule.h"

namespace tqlint {

Rule ethosu_constraint_rule() {
  return {
      .id = "ethosu-constraint",
      .summary = "An operator breaks a limit of the Ethos-U compiler",
      .stage = Stage::target,
      .page = {.detects = "Vela has a table of operators, with limits on their strides, kernels, sizes and "
                          "types. The table varies with the release and the NPU.",
               .hurts = "The operator runs on the CPU, far more slowly, and TFLite Micro must then have a "
                        "kernel for it.",
               .example = "BATCH_MATMUL on an Ethos-U55.",
               .remedy =
                   "Read the constraint that Vela prints after the warning; `vela --supported-ops-report` "
                   "lists them all. Rewrite the layer within it, or move it to the end of the model."},
      .messages = {"<op> is a CPU only op", "<op> is not supported on the NPU. Placing on CPU instead"},
  };
}

}  // namespace tqlint
