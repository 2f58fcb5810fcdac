#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <vector>

#include "lint/stages.h"

namespace tqlint::diagram {

/// Where the finite values of one float tensor lie.
struct Distribution {
  static constexpr size_t bin_count = 64;

  Range range;
  std::array<size_t, bin_count> bins{};  ///< Equal parts of the range.
  size_t channel_axis = 0;
  std::vector<Range> channels;  ///< Empty if their number varies from run to run.
};

struct Distributions {
  size_t samples = 0;
  std::map<Place, Distribution> tensors;  ///< Of the prepared float model.
};

/// Runs the prepared model on a few of the samples that were measured, spread evenly over them. Throws Error.
Distributions gather_distributions(const Measured& stage);

}  // namespace tqlint::diagram
