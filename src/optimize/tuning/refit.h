#pragma once

#include <span>
#include <vector>

#include "optimize/tuning/moments.h"
#include "quantize/candidate.h"

namespace tqlint {

/// Rounds the weights and sets the bias of one layer after another, each on the inputs that the quantized
/// layers before it really give, so that it makes up for what it can of their errors. That is possible for a
/// layer of an entry that has its weights to itself. Returns the other layers, with no rows. Throws Error.
std::vector<Moments> refit_in_order(Candidate& candidate, std::span<const Samples> samples,
                                    const Workers& workers);

}  // namespace tqlint
