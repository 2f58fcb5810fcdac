#pragma once

#include <optional>
#include <span>
#include <vector>

#include "measure/measurements.h"
#include "measure/output_formats.h"
#include "measure/parts.h"
#include "model/value.h"

namespace tqlint {

/// Whether an output of its type is measured.
bool holds_numbers(const Tensor& tensor);

/// An output's numbers in float32, with elements of their own. Empty for a type that holds no numbers.
Value answer_of(const Tensor& tensor, const Value& value);
std::vector<Value> answers_of(const Subgraph& graph, std::span<const Value> outputs);

/// Scores the outputs of one entry of a float model against another model's.
class Scorer {
 public:
  /// `known` has the shapes of the entry's subgraph. Outputs that `formats` lacks are taken as numbers.
  Scorer(const Model& model, const Entry& entry, const KnownValues& known, OutputFormats formats,
         std::optional<size_t> labelled_output);

  /// One sample's figures for each output. Both lists hold an `answer_of` each, in the entry's order.
  std::vector<OutputMeasurement> score(std::span<const Value> expected, std::span<const Value> found,
                                       std::optional<int> label) const;

  /// Describes the sums of those over all samples.
  OutputMeasurement finish(size_t output, OutputMeasurement sums) const;

 private:
  OutputFormats formats_;
  std::optional<size_t> labelled_output_;
  std::vector<Partition> partitions_;
  std::vector<bool> holds_integers_;
};

}  // namespace tqlint
