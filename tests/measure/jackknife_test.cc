#include "measure/jackknife.h"

#include <cmath>
#include <numeric>
#include <vector>

#include <doctest/doctest.h>

namespace tqlint {
namespace {

std::vector<double> means_without_each(const std::vector<double>& values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  std::vector<double> means;
  for (const double value : values) {
    means.push_back((sum - value) / static_cast<double>(values.size() - 1));
  }
  return means;
}

}  // namespace

TEST_CASE("the jackknife of a mean is its textbook standard error") {
  // The variance of 1 to 5 is 2.5.
  CHECK(standard_error(means_without_each({1, 2, 3, 4, 5})) == doctest::Approx(std::sqrt(2.5 / 5)));
  CHECK(standard_error(std::vector<double>{7}) == 0);
}

TEST_CASE("what two runs share cancels in their difference") {
  const std::vector<double> before = means_without_each({1, 2, 3, 4, 5});
  CHECK(standard_error_of_difference(before, means_without_each({11, 12, 13, 14, 15})) == doctest::Approx(0));
  CHECK(standard_error_of_difference(before, means_without_each({1, 2, 3, 4, 0})) == doctest::Approx(1));
}

TEST_CASE("runs with other folds count as independent") {
  const std::vector<double> before = means_without_each({1, 2, 3, 4, 5});
  CHECK(standard_error_of_difference(before, means_without_each({0, 2})) == doctest::Approx(std::sqrt(1.5)));
  CHECK(standard_error_of_difference({}, before) == doctest::Approx(std::sqrt(0.5)));
}

}  // namespace tqlint
