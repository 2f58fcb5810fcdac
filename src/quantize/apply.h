#pragma once

#include "quantize/layout.h"
#include "quantize/plan.h"

namespace tqlint {

/// A quantized model, and for each of its tensors the one in the same subgraph of the float model whose
/// values it holds, or `absent`.
struct Quantized {
  Model model;
  PerTensor<int> partners;
};

/// Puts a plan's numbers into a layout's draft.
Quantized apply(const Layout& layout, const Plan& plan, int threads = 1);

}  // namespace tqlint
