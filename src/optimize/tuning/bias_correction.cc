#include "optimize/tuning/bias_correction.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "measure/reals.h"
#include "ops/support/encoding.h"

namespace tqlint {
namespace {

/// Means over one sample's positions, by channel.
struct Means {
  std::vector<float> errors;
  std::vector<float> slopes;  ///< The share of values that a bias moves: those that are not clipped.
};

Means means_of(std::span<const float> exact, std::span<const float> found, size_t channels,
               Bounds<float> bounds) {
  Means means{std::vector<float>(channels), std::vector<float>(channels)};
  const float weight = static_cast<float>(channels) / static_cast<float>(exact.size());
  const auto slope = [&](float value) { return (value > bounds.low) == (value < bounds.high) ? 0.5F : 0.0F; };
  float* const errors = means.errors.data();
  float* const slopes = means.slopes.data();
  for (size_t start = 0; start < exact.size(); start += channels) {
    for (size_t channel = 0; channel < channels; ++channel) {
      const float wanted = bounds.clamp(exact[start + channel]);
      errors[channel] += weight * (wanted - found[start + channel]);
      slopes[channel] += weight * (slope(wanted) + slope(found[start + channel]));
    }
  }
  return means;
}

/// Of one channel's `Means`, over the samples.
struct Sums {
  double error = 0;
  double square = 0;
  double slope = 0;
};

}  // namespace

std::vector<float> bias_correction(std::span<const Value> in_float, std::span<const Value> in_integers,
                                   const Tensor& stored, const Workers& workers) {
  const size_t count = in_float.size();
  const Shape& shape = in_float.front().shape;
  std::vector<Sums> sums(shape.empty() ? 1 : shape.back());
  for_each_in_order(workers, "correcting biases", count, [&](int /*thread*/, size_t sample) -> Merge {
    const std::span<const float> exact = in_float[sample].as<const float>();
    const std::vector<float> found = reals_of(stored, in_integers[sample]);
    require(exact.size() == found.size() && !exact.empty() && exact.size() % sums.size() == 0,
            "the layer's output has another shape once it is quantized");
    return [&, means = means_of(exact, found, sums.size(), real_bounds_of(stored))] {
      for (size_t channel = 0; channel < sums.size(); ++channel) {
        sums[channel].error += means.errors[channel];
        sums[channel].square += std::pow(means.errors[channel], 2);
        sums[channel].slope += means.slopes[channel];
      }
    };
  });

  // Empirical Bayes: the channels together show how large a true offset tends to be.
  const auto samples = static_cast<double>(count);
  const auto chance_of = [&](const Sums& sum) {
    return std::max(0.0, (samples * sum.square) - (sum.error * sum.error)) / std::max(samples - 1, 1.0);
  };
  double beyond_chance = 0;
  double slopes = 0;
  for (const Sums& sum : sums) {
    beyond_chance += (sum.error * sum.error) - chance_of(sum);
    slopes += sum.slope * sum.slope;
  }
  const double prior = std::max(beyond_chance, 0.0) / slopes;
  std::vector<float> correction;
  for (const Sums& sum : sums) {
    const double offset = prior * sum.slope * sum.error / ((prior * sum.slope * sum.slope) + chance_of(sum));
    correction.push_back(std::isfinite(offset) ? static_cast<float>(offset) : 0);
  }
  return correction;
}

}  // namespace tqlint
