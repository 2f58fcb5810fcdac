#pragma once

#include <string>

#include "model/model.h"

namespace tqlint {

/// y = (x + w) * x on float32 [2]. The tensors are x, w, sum and y; the signature "main" maps "in" to "out".
Model sample_model();

/// An operator that runs `subgraph`.
Operator call_to(int subgraph);

/// The model after it has been written and read.
Model reread(const Model& model);

}  // namespace tqlint
