#pragma once

#include <memory>

#include "lint/stages.h"
#include "measure/usage.h"
#include "options/settings.h"
#include "quantize/observations.h"

namespace tqlint {

/// How the application uses the entry at this position, as far as the settings and the graph tell. Where it
/// is an extracted subgraph, `labelled_output` is the whole model's. Throws Error for a kind that does not
/// fit its output.
std::shared_ptr<const Usage> usage_of(const Prepared& stage, const Settings& settings, const Samples& samples,
                                      size_t entry, std::optional<size_t> labelled_output);

/// Tells by their values which outputs are logits, from calibration's if there was one. Then throws Error if
/// `--max-drop` is given and no output has a score that could drop.
void settle_output_kinds(Sampled& stage, const Observations* calibrated);

}  // namespace tqlint
