#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "measure/measurements.h"
#include "quantize/observations.h"

namespace tqlint {

/// How many of the samples it takes to meet each kind among them, going by the signals of a model's tensors.
/// Fewer may all be silence, and then agree closely on a figure that is wrong.
size_t representative_count(std::span<const SignalSums> tensors, size_t samples);

/// Estimates a tensor's noise on all the samples from some of them, with the regression estimator of survey
/// sampling. Calibration knows the signal of all, and a sample's noise may or may not grow with its signal.
class RegressionEstimator {
 public:
  RegressionEstimator(double whole_signal, size_t samples);

  void add(const Deviation& sample);

  /// The sums of the samples so far, with a noise that gives the SQNR of all. Nothing unless that is within
  /// `layer_tolerance_db`. It takes three samples or more.
  std::optional<Deviation> estimate() const;

 private:
  double samples_;
  double mean_signal_;
  double seen_ = 0;
  Deviation total_;
  double signal_squares_ = 0;
  double noise_squares_ = 0;
  double products_ = 0;
};

}  // namespace tqlint
