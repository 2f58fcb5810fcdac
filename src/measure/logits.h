#pragma once

#include "dataset/samples.h"
#include "measure/output_formats.h"
#include "quantize/answers.h"

namespace tqlint {

/// Takes as classes the outputs that `may_be_logits` and whose values on a few samples show that a
/// classifier's loss trained them. In doubt, an output stays a regression. The float model runs unless the
/// `answers` reach far enough.
OutputFormats with_logits(OutputFormats formats, const Model& model, const Samples& samples,
                          const Answers& answers, int threads);

}  // namespace tqlint
