#include "lint/rule.h"

namespace tqlint {

Rule kernel_type_gap_rule() {
  return {
      .id = "kernel-type-gap",
      .summary = "The converter wrote int8 that the kernel refuses",
      .stage = Stage::target,
      .page = {.detects = "The converter's table of quantizable operators is kept apart from the kernels, "
                          "and each runtime has kernels of its own.",
               .hurts = "Conversion succeeds, and the file does not run. The converter quantizes EXP, LOG "
                        "and SQRT, which TFLite Micro takes only in float32.",
               .example = "An int8 TILE on a runtime older than 2.8.",
               .remedy = "Upgrade the runtime, or leave that layer in float with `--keep-float`. tqlint goes "
                         "by LiteRT's kernels at `--runtime-version`, and not by the converter's table."},
      .messages = {"Type '<type>' is not supported by <op>.", "Input data type INT8 (9) is not supported."},
  };
}

}  // namespace tqlint
