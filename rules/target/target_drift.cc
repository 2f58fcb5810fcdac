#include "lint/rule.h"

namespace tqlint {

Rule target_drift_rule() {
  return {
      .id = "target-drift",
      .summary = "The device's results differ from the desktop's",
      .stage = Stage::target,
      .page = {.detects = "The reference kernels, the optimized ones, XNNPACK, CMSIS-NN and the accelerators "
                          "round a rescaled sum in different ways.",
               .hurts = "Results differ by a step at some operators, and the differences add up with depth. "
                        "A large difference has another cause, most often `io-scaling`.",
               .example = "An int8 score of 41 on a microcontroller and 43 in Python.",
               .remedy = "Compare with a tolerance of a few steps, and validate on the device. The figures "
                         "that tqlint reports are those of LiteRT's reference kernels."},
  };
}

}  // namespace tqlint
