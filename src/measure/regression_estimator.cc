#include "measure/regression_estimator.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tqlint {
namespace {

/// The tolerance as a share of a signal or a noise.
constexpr double tolerated_share = layer_tolerance_db * std::numbers::ln10 / 10;

/// A share of the signal. Samples that differ by less, as normalized ones do, tell nothing of the slope.
constexpr double least_signal_spread = 1e-4;

/// Student's t for four standard deviations, to first order. A model has hundreds of figures.
double standard_errors(double degrees_of_freedom) {
  constexpr double z = 4;
  return z * (1 + (((z * z) + 1) / (4 * degrees_of_freedom)));
}

}  // namespace

RegressionEstimator::RegressionEstimator(double whole_signal, size_t samples)
    : samples_(static_cast<double>(samples)), mean_signal_(whole_signal / samples_) {}

void RegressionEstimator::add(const Deviation& sample) {
  ++seen_;
  total_ += sample;
  signal_squares_ += sample.signal * sample.signal;
  noise_squares_ += sample.noise * sample.noise;
  products_ += sample.signal * sample.noise;
}

std::optional<Deviation> RegressionEstimator::estimate() const {
  if (total_.count == 0 || mean_signal_ == 0) {
    return total_;
  }
  const double signal = total_.signal / seen_;
  const double noise = total_.noise / seen_;
  const double signal_spread =
      signal_squares_ - (total_.signal * signal) + std::pow(least_signal_spread * mean_signal_, 2);
  const double covariation = products_ - (total_.signal * noise);
  const double slope = covariation / signal_spread;
  const double residual = (noise_squares_ - (total_.noise * noise) - (slope * covariation)) / (seen_ - 2);
  const double unseen = (1 / seen_) - (1 / samples_);  // The samples are drawn without replacement.

  // More signal than chance explains is missed where some samples are unlike these.
  const double missed = mean_signal_ - signal;
  const double chance = 2 * std::sqrt(unseen * signal_spread / (seen_ - 1));
  const bool is_typical = std::abs(missed) <= std::max(chance, mean_signal_ * tolerated_share / 2);

  const double mean_noise = noise + (slope * missed);
  const double error = std::sqrt(std::max(residual, 0.0) * (unseen + (missed * missed / signal_spread)));
  const bool is_close = error * standard_errors(seen_ - 2) <= mean_noise * tolerated_share;
  if (!is_typical || !is_close) {
    return std::nullopt;
  }
  Deviation estimate = total_;
  estimate.noise = total_.signal * mean_noise / mean_signal_;
  return estimate;
}

}  // namespace tqlint
