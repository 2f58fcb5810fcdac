#include "lint/rule.h"

namespace tqlint {

Rule layout_transpose_rule() {
  return {
      .id = "layout-transpose",
      .summary = "A channels-first export left transposes in the graph",
      .stage = Stage::target,
      .page = {.detects =
                   "PyTorch and ONNX put the channels first, and this format puts them last. Importers "
                   "bridge that with a TRANSPOSE at the interface or round each convolution.",
               .hurts = "Each one copies a whole activation. An accelerator that lacks the permutation hands "
                        "it to the CPU.",
               .example =
                   "A model from onnx-tf, with the permutations [0,2,3,1] and [0,3,1,2] round every layer.",
               .remedy = "Export channels last: convert with onnx2tf, or wrap the model in "
                         "`litert_torch.to_channel_last_io`."},
      .messages = {"TRANSPOSE 2 Operation not supported",
                   "TRANSPOSE '<name>' is not supported on the NPU. Placing on CPU instead"},
  };
}

}  // namespace tqlint
