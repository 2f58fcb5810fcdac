#pragma once

#include <optional>

#include "measure/measurements.h"
#include "measure/parts.h"
#include "model/value.h"

namespace tqlint {

/// Whether an output holds class probabilities: it comes from a softmax, perhaps reshaped or converted.
bool gives_probabilities(const Model& model, Place output);

/// One output of one run, with the tensor that says what its elements stand for.
struct Answer {
  const Tensor& tensor;
  const Value& value;
};

/// Adds one sample to an output's measurement. `is_classifier` says that the largest element is the answer.
void measure_output(Answer reference, Answer actual, const Partition& partition, bool is_classifier,
                    std::optional<int> label, OutputMeasurement& measurement);

}  // namespace tqlint
