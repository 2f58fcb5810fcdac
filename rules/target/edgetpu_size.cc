#include "lint/rule.h"

namespace tqlint {

Rule edgetpu_size_rule() {
  return {
      .id = "edgetpu-size",
      .summary = "An activation is too large for the Edge TPU",
      .stage = Stage::target,
      .page =
          {.detects = "The chip's memory limits the size of an activation, by a rule that is not published. "
                      "Failures are reported from about 0.8 million elements.",
           .hurts =
               "Compilation fails. A slightly larger model sometimes compiles where a smaller one does not.",
           .example = "A detector with a [16128,80] output.",
           .remedy = "Lower the input size or the number of classes, or move the last upsampling and "
                     "concatenation into the application."},
      .messages = {"Compilation failed due to large activation tensors in model.",
                   "Internal compiler error. Aborting!"},
  };
}

}  // namespace tqlint
