#include "lint/rule.h"

namespace tqlint::edgetpu_failure_rule {

Rule rule() {
  return {
      .id = "edgetpu-failure",
      .summary = "The Edge TPU compiler stops, and does not say why",
      .page = {.detects = "The compiler crashes, runs out of time or prints only that it failed. It has not "
                          "changed since 2021, and does so for a tensor that is too large, a model that is "
                          "partly in float, a dynamic size, and forms of operators that are newer than it.",
               .hurts = "No file is written, and no layer is named.",
               .example = "A dense layer on three dimensions, or a detector at a high resolution.",
               .remedy = "Check the model for the Edge TPU, which names what is known to stop the compiler. "
                         "If that finds nothing, `edgetpu_compiler --search_delegate` leaves ever more of "
                         "the last operators to the CPU until it succeeds, and so shows the culprit. "
                         "`--timeout_sec` gives it more time."},
      .general_messages = {"Internal compiler error. Aborting!",
                           "Compilation child process exceeded|timed ... TPU|edgetpu|timeout",
                           "Compilation child process completed within timeout period. Compilation failed!"},
      .command = {"MODEL.tflite", {{"target", "edgetpu"}}},
  };
}

}  // namespace tqlint::edgetpu_failure_rule
