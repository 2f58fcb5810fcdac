#include "lint/rule.h"

namespace tqlint {

Rule arena_rule() {
  return {
      .id = "arena",
      .summary = "TFLite Micro's tensor arena is too small",
      .stage = Stage::target,
      .page = {.detects = "The arena must hold all the activations that are alive at one time, with the "
                          "kernels' scratch space and the interpreter's own records.",
               .hurts =
                   "`AllocateTensors` fails. The size follows from the largest layers and not from the size "
                   "of the file. The bytes reported as missing cover only the one allocation that failed.",
               .example = "A 96x96x3 float input takes 110 kB by itself, four times what it takes in int8.",
               .remedy =
                   "Start with a generous arena and read `arena_used_bytes()`. To need less, lower the "
                   "resolution of the early layers, use an int8 interface, and leave no layer in float."},
      .messages = {"Failed to resize buffer. Requested: N, available N, missing: N",
                   "Failed to allocate tail memory.", "Failed to allocate temp memory.",
                   "Arena size is too small for all buffers."},
  };
}

}  // namespace tqlint
