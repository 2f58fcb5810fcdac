#pragma once

#include <span>
#include <vector>

#include "base/parallel.h"
#include "dataset/samples.h"
#include "quantize/answers.h"
#include "quantize/ranges.h"

namespace tqlint {

/// What the finite values of one float tensor are like.
class TensorProfile {
 public:
  /// `row` is the size of the last axis.
  void add(std::span<const float> values, size_t row);
  void add(const TensorProfile& other);

  Range range() const { return range_; }
  bool is_whole() const { return is_whole_; }

  /// Along the last axis. None if that is very long, or its size changes.
  std::span<const Range> channels() const { return is_ragged_ ? std::span<const Range>() : channels_; }

  /// The share of the values other than zero that are smaller than `magnitude`, to a quarter of an octave.
  double share_below(float magnitude) const;

  /// A magnitude that this share of the values other than zero stays under, to a quarter of an octave.
  float magnitude_holding(double share) const;

 private:
  void add_channels(std::span<const Range> channels);

  Range range_;
  std::vector<Range> channels_;
  std::vector<size_t> magnitudes_;  // A histogram.
  bool is_whole_ = true;
  bool is_ragged_ = false;
};

/// A close look at a float model, which is taken only to explain damage.
struct Profile {
  std::vector<Samples> samples;  ///< The few that it was taken on, held in memory.
  std::vector<Answers> answers;  ///< On those, for each entry.
  PerTensor<TensorProfile> tensors;
};

/// Looks at evenly spaced samples: the larger the model, the fewer. Throws OperatorError.
Profile profile_of(const Model& model, std::span<const Samples> samples, const Workers& workers);

}  // namespace tqlint
