#include "measure/regression_estimator.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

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

/// Of one tensor's signal, from sample to sample.
struct SignalSpread {
  double relative_variance = 0;
  double excess_kurtosis = 0;  ///< About 1 / p where a share p of the samples are unlike the rest.
};

SignalSpread signal_spread_of(const SignalSums& sums, double samples) {
  const double mean = sums.sum / samples;
  const auto moment = [&](double sum, int order) { return sum / samples / std::pow(mean, order); };
  const double variance = moment(sums.squares, 2) - 1;
  if (variance < 1e-6) {
    return {};  // Rounding would swamp the fourth moment.
  }
  const double fourth =
      moment(sums.fourth_powers, 4) - (4 * moment(sums.cubes, 3)) + (6 * moment(sums.squares, 2)) - 3;
  return {variance, (fourth / (variance * variance)) - 3};
}

}  // namespace

size_t representative_count(std::span<const SignalSums> tensors, size_t samples) {
  constexpr double samples_of_rare_kind = 8;
  const auto all = static_cast<double>(samples);
  double variances = 0;
  std::vector<double> kurtoses;
  for (const SignalSums& sums : tensors) {
    if (sums.sum != 0) {
      const SignalSpread spread = signal_spread_of(sums, all);
      variances += spread.relative_variance;
      kurtoses.push_back(spread.excess_kurtosis);
    }
  }
  if (kurtoses.empty() || !std::ranges::all_of(kurtoses, [](double k) { return std::isfinite(k); })) {
    return samples;
  }
  // So many hold the mean signal within the tolerance at two standard errors, if drawn with replacement.
  const double for_mean =
      4 * variances / static_cast<double>(kurtoses.size()) / (tolerated_share * tolerated_share);
  const auto median = kurtoses.begin() + (std::ssize(kurtoses) / 2);
  std::ranges::nth_element(kurtoses, median);
  const double count = std::max(for_mean * all / (for_mean + all), samples_of_rare_kind * *median);
  return static_cast<size_t>(std::ceil(std::min(count, all)));
}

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
