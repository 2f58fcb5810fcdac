#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "lint/stages.h"
#include "quantize/observations.h"
#include "rules/support/evidence.h"

namespace tqlint {

/// A few samples with one input normalized in some way, and what the float model makes of them.
struct Recalibrated {
  Samples samples;
  Ranges ranges;

  const EntryObservation& observed() const { return ranges.observations->entries.front(); }
};

/// Runs at most `count` samples, spread over the data. Throws OperatorError.
Recalibrated recalibrate(const Calibrated& stage, const Samples& samples, size_t input,
                         const Normalization& normalization, size_t count);

/// How well the float model chooses the labels of some samples.
struct FloatTrial {
  std::vector<bool> right;  ///< For each sample, whether it chose the label. Empty without labels.
  size_t classes = 0;

  size_t score() const;
  double accuracy() const;

  /// 0 for guessing, and 1 for no mistakes.
  double skill() const;

  /// How much better it does than another trial on the same samples, in standard errors (McNemar's test).
  double lead_over(const FloatTrial& other) const;

  /// Whether it does far better than guessing, and leads by more than chance explains.
  bool beats(const FloatTrial& other) const;
};

/// `label_of` gives the label that each of the model's classes is taken for.
FloatTrial trial_of(const CalibratedEntry& entry, const std::function<int(int)>& label_of = std::identity());

}  // namespace tqlint
