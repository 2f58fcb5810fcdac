#pragma once

#include <span>
#include <vector>

#include "base/parallel.h"
#include "dataset/samples.h"

namespace tqlint {

/// What a float tensor's finite values are like in each channel, which is each position of its last axis.
struct ChannelStatistics {
  std::vector<float> low;  ///< These two take in zero.
  std::vector<float> high;
  std::vector<double> sums;
  std::vector<double> squares;   ///< Their sums.
  std::vector<double> low_sums;  ///< These two are of each sample's extremes.
  std::vector<double> high_sums;
  size_t rows = 0;
  size_t samples = 0;
  bool is_ragged = false;  ///< The number of channels changes from run to run.

  /// 0 if the tensor was never seen, or is ragged.
  size_t channels() const { return is_ragged ? 0 : high.size(); }
  double mean_square(size_t channel) const { return squares[channel] / static_cast<double>(rows); }
  double variance(size_t channel) const;
  float lowest() const;
  float highest() const;
};

/// Runs a float model on every sample. Throws OperatorError.
PerTensor<ChannelStatistics> channel_statistics(const Model& model, std::span<const Samples> samples,
                                                const Workers& workers);

}  // namespace tqlint
