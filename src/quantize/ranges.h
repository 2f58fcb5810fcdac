#pragma once

#include <algorithm>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "model/model.h"

namespace tqlint {

/// The lowest and the highest finite value seen.
struct Range {
  float low = std::numeric_limits<float>::infinity();
  float high = -std::numeric_limits<float>::infinity();

  bool empty() const { return low > high; }
  void include(Range other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
};

Range range_of(std::span<const float> values);

struct Observations;  // quantize/observations.h

/// An intermediate of an integer kernel, which the float model need not have a tensor for.
struct Intermediate {
  Place output;  ///< The first of its operator's.
  int position = 0;

  auto operator<=>(const Intermediate&) const = default;
};

/// What calibration saw of a float model.
struct Ranges {
  PerTensor<Range> tensors;  ///< Empty for constants, and for tensors that no sample reached.
  std::map<Intermediate, Range> intermediates;  ///< Those that were seen.

  /// Where a NaN or an infinity first appeared.
  struct NonFinite {
    Place tensor;
    int entry = 0;
    size_t sample = 0;
    size_t sample_count = 0;  ///< How many samples gave one.
    bool reaches_output = false;
  };
  std::optional<NonFinite> non_finite_data;  ///< Of the samples that hold one.
  std::optional<NonFinite> non_finite;       ///< Of the others.

  std::shared_ptr<const Observations> observations;  ///< Of the samples, for the data rules. May be null.
};

}  // namespace tqlint
