#pragma once

#include <span>
#include <string>
#include <vector>

#include "measure/measurements.h"
#include "runtime/known_values.h"

namespace tqlint {

/// One sample's `OutputMeasurement::element_sums`. Those of a large output are for a spread of its elements.
std::vector<ElementSums> element_sums_of(std::span<const float> expected);

/// Sets one sample's `masked` and `unmasked`, once it has its `deviation`.
void measure_masks(std::span<const float> expected, std::span<const float> found, OutputMeasurement& sample);

/// How an output of a float model divides into parts that are judged each by itself: the tensors that were
/// joined into it, or else its columns, gathered by size and spread.
class Partition {
 public:
  /// `known` has the shapes of the output's subgraph.
  Partition(const Model& model, Place output, const KnownValues& known);

  /// One sample's deviations. None if the output has no parts, or not the size that was inferred.
  std::vector<PartMeasurement> measure(std::span<const float> expected, std::span<const float> found) const;

  /// The parts of an output that has the sums of those over all samples. Where its elements hide ruin behind
  /// offsets of their own, only what changes about those counts as signal.
  std::vector<PartMeasurement> finish(const OutputMeasurement& sums) const;

 private:
  std::vector<int> part_of_;  // By element; `absent` for those of a constant.
  std::vector<std::string> names_;
  bool has_columns_ = false;
};

}  // namespace tqlint
