#pragma once

#include <map>
#include <span>

#include "base/parallel.h"
#include "dataset/samples.h"
#include "measure/measurements.h"
#include "quantize/apply.h"
#include "quantize/ranges.h"
#include "target/rounding.h"

namespace tqlint {

/// Runs a float model and its quantized form on every sample, the latter in integer arithmetic with this
/// rounding, and compares them at every layer and output. Each input and output of the quantized model must
/// have a partner. `saturation` has the bounds, by tensor of the float model, beyond which clipping is by
/// design and counts as no error. `calibrated` is what calibration saw of this float model on these very
/// samples, which lets each layer stop once it has converged. Throws OperatorError.
Measurements measure(const Model& reference, const Quantized& quantized, std::span<const Samples> samples,
                     Rounding rounding, const Workers& workers, const std::map<Place, Range>& saturation = {},
                     const Observations* calibrated = nullptr);

/// The same for the outputs alone, which is quicker. The float model does not run on the samples whose
/// answers `calibrated` has. For more than one trial, use an Evaluator.
std::vector<OutputMeasurement> measure_outputs(const Model& reference, const Quantized& quantized,
                                               std::span<const Samples> samples, Rounding rounding,
                                               const Workers& workers,
                                               const Observations* calibrated = nullptr);

}  // namespace tqlint
