#include "measure/jackknife.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace tqlint {

double standard_error(std::span<const double> jackknife) {
  if (jackknife.size() < 2) {
    return 0;
  }
  const auto folds = static_cast<double>(jackknife.size());
  const double mean = std::accumulate(jackknife.begin(), jackknife.end(), 0.0) / folds;
  double squares = 0;
  for (const double figure : jackknife) {
    squares += (figure - mean) * (figure - mean);
  }
  return std::sqrt(squares * (folds - 1) / folds);
}

double standard_error_of_difference(std::span<const double> first, std::span<const double> second) {
  if (first.size() != second.size()) {
    return std::hypot(standard_error(first), standard_error(second));
  }
  std::vector<double> differences(first.size());
  std::ranges::transform(first, second, differences.begin(), std::minus{});
  return standard_error(differences);
}

}  // namespace tqlint
