#pragma once

#include <cstddef>
#include <optional>

#include "measure/measurements.h"

namespace tqlint {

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
