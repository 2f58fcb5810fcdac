#pragma once

#include <span>
#include <vector>

#include "dataset/samples.h"
#include "measure/output_formats.h"

namespace tqlint {

/// Takes as classes the outputs that `may_be_logits` and whose values on a few samples show that a
/// classifier's loss trained them. In doubt, an output stays a regression. The float model runs unless the
/// `answers` reach far enough.
OutputFormats with_logits(OutputFormats formats, const Model& model, const Samples& samples,
                          std::span<const std::vector<Value>> answers, int threads);

}  // namespace tqlint
