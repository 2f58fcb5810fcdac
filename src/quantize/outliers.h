#pragma once

#include <set>
#include <span>
#include <vector>

#include "quantize/observations.h"

namespace tqlint {

/// Samples that reach far beyond most others at one tensor.
struct Outliers {
  Place tensor;
  std::vector<SampleRange> samples;  ///< The widest first.
  Range usual;                       ///< Of a sample that is as wide as most of the others, or wider.
  size_t stretched = 0;              ///< At how many of the tensors the first sample is an outlier.

  bool are_few = false;
  bool stand_apart = false;  ///< No sample lies between them and the usual ones, as some do in a heavy tail.

  double stretch() const { return width_of(samples.front().range) / width_of(usual); }
};

/// More loud samples than this share may be the signal, and the others its pauses.
inline constexpr double few_samples = 1.0 / 8;

struct OutlierLimits {
  double most_samples = few_samples;

  /// The share of the tensors that a sample must stretch, unless it shows at an input. A single inner tensor
  /// that is quiet on most samples is normal.
  double least_tensors = 1.0 / 2;
};

/// In the order of `tensors`. Those that were added since calibration have none.
std::vector<Outliers> find_outliers(const Observations& seen, std::span<const Place> tensors,
                                    OutlierLimits limits = {});

/// Among all the tensors that each entry's samples reached.
std::vector<Outliers> find_outliers(const Observations& seen, OutlierLimits limits = {});

/// Those of one entry, with their copies unless they are steps of a stream.
std::set<size_t> outlier_samples(std::span<const Outliers> found, const Observations& seen, int entry,
                                 bool is_stream);

}  // namespace tqlint
