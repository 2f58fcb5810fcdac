#pragma once

#include <span>

#include "base/parallel.h"
#include "dataset/samples.h"
#include "quantize/ranges.h"

namespace tqlint {

/// Runs a float model on every sample and records the range of each float tensor, in all subgraphs,
/// with the observations that the data rules read. Throws OperatorError.
Ranges calibrate(const Model& model, std::span<const Samples> samples, const Workers& workers);

}  // namespace tqlint
