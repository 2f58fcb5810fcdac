#pragma once

#include "quantize/layout.h"
#include "quantize/ranges.h"

namespace tqlint {

/// The numbers of a quantized model.
struct Plan {
  PerTensor<Quantization> parameters;  ///< Of the draft's tensors; empty for those that are not quantized.
};

/// Chooses every scale and zero point. `ranges` are those of the float model that `layout` was assigned from.
/// Throws Error if a subgraph has layers to quantize, but no sample ran it.
Plan plan(const Layout& layout, const Ranges& ranges, int threads = 1);

/// The range that a group has to hold: that of its members' values.
Range range_of(const ScaleGroup& group, const Layout& layout, const Ranges& ranges);

/// The parameters with which a group holds a range, and real zero exactly.
Affine affine_for(const ScaleGroup& group, Range range);

}  // namespace tqlint
