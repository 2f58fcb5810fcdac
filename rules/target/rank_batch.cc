#include "lint/rule.h"

namespace tqlint {

Rule rank_batch_rule() {
  return {
      .id = "rank-batch",
      .summary = "A tensor's rank or batch size is too high for the accelerator",
      .stage = Stage::target,
      .page = {.detects =
                   "The Edge TPU takes sizes above 1 only in the three innermost dimensions. Ethos-U55 and "
                   "U65 take at most four dimensions and, for most operators, a batch of 1.",
               .hurts = "The operator runs on the CPU, and on the Edge TPU so does all that follows it.",
               .example = "A channel shuffle that reshapes to five dimensions, or a TimeDistributed layer, "
                          "which folds the steps into the batch.",
               .remedy = "Export with a batch of 1, and keep tensors to four dimensions. For a dilated "
                         "convolution, see `conv-lowering`."},
      .messages = {"Tensor has unsupported rank (up to 3 innermost dimensions mapped)",
                   "Input(s) and Output tensors must not be greater than 4D",
                   "IFM Tensor batch size must be 1"},
  };
}

}  // namespace tqlint
