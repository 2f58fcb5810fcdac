#include "lint/rule.h"

namespace tqlint {

Rule edgetpu_partition_rule() {
  return {
      .id = "edgetpu-partition",
      .summary = "One operator that the Edge TPU lacks sends the rest to the CPU",
      .stage = Stage::target,
      .page = {.detects = "By default the compiler maps one region of the graph, which ends at the first "
                          "operator that it cannot take.",
               .hurts = "All that follows runs on the CPU. The operators marked `More than one subgraph is "
                        "not supported` are victims; the culprit is the one with another status.",
               .example = "A LEAKY_RELU after the first convolution, or a product of two activations.",
               .remedy = "Rewrite the culprit, or move it to the end of the model. `edgetpu_compiler -a` "
                         "allows several regions, which can be slower than one."},
      .messages = {"More than one subgraph is not supported", "Operation not supported",
                   "Operation is otherwise supported, but not mapped due to some unspecified limitation",
                   "Filter, bias, or other param is not constant at compile-time"},
  };
}

}  // namespace tqlint
