#pragma once

#include <optional>
#include <span>

#include "lint/stages.h"
#include "quantize/observations.h"

namespace tqlint {

/// Samples that reach far beyond all the others at one tensor.
struct Outliers {
  Place tensor;
  std::span<const SampleRange> samples;  ///< The widest first.
  Range next;                            ///< Of the widest other sample.

  double stretch() const { return width_of(samples.front().range) / width_of(next); }
};

/// At a tensor of the prepared model. The ranges must come from data.
std::optional<Outliers> outliers_at(const Calibrated& stage, Place tensor);

/// Leaves out those that are outliers at any float input, but does not break a stream.
Samples without_outliers(const Samples& samples, const Workers& workers);

/// Whether a few calibration samples stretch an input, and so every range behind it.
bool has_outliers_at_input(const Calibrated& stage);
bool has_outliers_at_input(const Measured& stage);

}  // namespace tqlint
