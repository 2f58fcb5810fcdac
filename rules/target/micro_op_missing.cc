#include "lint/rule.h"

namespace tqlint {

Rule micro_op_missing_rule() {
  return {
      .id = "micro-op-missing",
      .summary = "An operator is not registered, or has no TFLite Micro kernel",
      .stage = Stage::target,
      .page = {.detects = "TFLite Micro runs only the operators that the application adds to its resolver, "
                          "and has no kernel at all for some, such as GELU, TILE, POW and TOPK_V2.",
               .hurts = "`AllocateTensors` fails. Conversion adds operators that the author never wrote: "
                        "EXPAND_DIMS and RESHAPE for a Conv1D, SHAPE and PACK for an open batch, and "
                        "QUANTIZE at the interface. Older builds blame the operator's version, wrongly.",
               .example = "A `MicroMutableOpResolver<4>` with the four layers of the Keras model, and no "
                          "`AddReshape()`.",
               .remedy =
                   "Register every operator of the quantized file, and give the resolver room for them all. "
                   "Fix the batch size to be rid of the shape operators. Rewrite what has no kernel."},
      .messages = {"Didn't find op for builtin opcode '<op>'", "Failed to get registration from op code <op>",
                   "Couldn't register builtin op #<number>"},
  };
}

}  // namespace tqlint
