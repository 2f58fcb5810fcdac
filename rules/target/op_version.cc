#include "lint/rule.h"

namespace tqlint {

Rule op_version_rule() {
  return {
      .id = "op-version",
      .summary = "An operator's version is newer than the runtime or the compiler",
      .stage = Stage::target,
      .page =
          {.detects = "Each operator is stored with a version, which its types and options raise. A runtime "
                      "loads only the versions that it knows.",
           .hurts = "The file does not load, although the runtime has the operator. FULLY_CONNECTED 9 and 12 "
                    "are dynamic-range forms, so they also mean that the model is not full integer: see "
                    "`hybrid`. Current TFLite Micro ignores versions, so there the operator is simply not "
                    "registered: see `micro-op-missing`.",
           .example =
               "A TRANSPOSE_CONV with a fused activation is version 4, which needs TensorFlow Lite 2.13 and "
               "which the Edge TPU compiler 16 refuses. A resize with half-pixel centres is version 3.",
           .remedy = "Upgrade the runtime, or drop the option that raises the version. `--runtime-version` "
                     "keeps tqlint from choosing an integer form that is too new."},
      .messages = {"Didn't find op for builtin opcode '<op>' version '12'. An older version of this builtin "
                   "might be supported. Are you using an old TFLite binary with a newer model?",
                   "Operation version not supported", "Model could not be parsed"},
  };
}

}  // namespace tqlint
