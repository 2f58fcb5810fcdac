#include "measure/regression_estimator.h"

#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include <doctest/doctest.h>

namespace tqlint {
namespace {

/// What the first `seen` of the samples give, and the SQNR of all.
struct Survey {
  std::optional<Deviation> estimate;
  double true_db;
};

Survey survey_of(const std::vector<Deviation>& samples, size_t seen) {
  Deviation all;
  for (const Deviation& sample : samples) {
    all += sample;
  }
  RegressionEstimator estimator(all.signal, samples.size());
  for (size_t i = 0; i < seen; ++i) {
    estimator.add(samples[i]);
  }
  return {estimator.estimate(), all.sqnr_db()};
}

/// With signals between 1 and 4, and a noise that strays from `noise_for` by up to the share `scatter`.
std::vector<Deviation> uneven_samples(const std::function<double(double)>& noise_for, double scatter) {
  std::vector<Deviation> samples(200);
  std::mt19937 random(samples.size());
  const auto unit = [&] { return static_cast<double>(random()) / 0x1p32; };
  for (Deviation& sample : samples) {
    const double signal = 1 + (3 * unit());
    sample = {
        .signal = signal, .noise = noise_for(signal) * (1 + (scatter * ((2 * unit()) - 1))), .count = 1};
  }
  return samples;
}

TEST_CASE("a few samples give the SQNR of all, whether or not the noise grows with the signal") {
  for (const double slope : {0.0, 1e-3}) {
    const Survey survey =
        survey_of(uneven_samples([&](double signal) { return 1e-3 + (slope * signal); }, 0.01), 12);
    CHECK(std::abs(survey.estimate.value_or(Deviation{}).sqnr_db() - survey.true_db) < 0.05);
  }
}

TEST_CASE("a noise that scatters needs more samples") {
  const std::vector<Deviation> samples = uneven_samples([](double /*signal*/) { return 1e-3; }, 0.3);
  CHECK_FALSE(survey_of(samples, 12).estimate.has_value());
  const Survey survey = survey_of(samples, 150);
  CHECK(std::abs(survey.estimate.value_or(Deviation{}).sqnr_db() - survey.true_db) < layer_tolerance_db);
}

TEST_CASE("equal samples give an estimate only if the unseen ones have their signal") {
  std::vector<Deviation> samples(100, {.signal = 1, .noise = 1e-3, .count = 1});
  CHECK(survey_of(samples, 6).estimate.value_or(Deviation{}).sqnr_db() == doctest::Approx(30));
  samples.back().signal = 20;
  CHECK_FALSE(survey_of(samples, 6).estimate.has_value());
}

size_t count_for(const std::function<double(size_t)>& signal_of) {
  constexpr size_t samples = 1000;
  SignalSums sums;
  for (size_t sample = 0; sample < samples; ++sample) {
    sums.add(signal_of(sample));
  }
  return representative_count({&sums, 1}, samples);
}

TEST_CASE("the more the signals differ, the more samples are representative") {
  CHECK(count_for([](size_t /*sample*/) { return 0.1; }) == 0);
  CHECK(count_for([](size_t sample) { return sample % 2 == 0 ? 0.99 : 1.01; }) == 1);
  CHECK(count_for([](size_t sample) { return sample % 2 == 0 ? 0.0 : 1.0; }) == 457);
  CHECK(count_for([](size_t sample) { return sample == 0 ? INFINITY : 1.0; }) == 1000);
}

TEST_CASE("a rare kind of sample needs many, however little its signal differs") {
  CHECK(count_for([](size_t sample) { return sample % 20 == 0 ? 1.1 : 1.0; }) == 121);
}

TEST_CASE("silent samples say nothing of others") {
  std::vector<Deviation> samples(100, {.count = 1});
  CHECK(survey_of(samples, 6).estimate.has_value());
  samples.back() = {.signal = 1, .noise = 1, .count = 1};
  CHECK_FALSE(survey_of(samples, 6).estimate.has_value());
}

}  // namespace
}  // namespace tqlint
