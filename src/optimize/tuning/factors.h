#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace tqlint {

/// A covariance as L * D * L^T, with L unit lower triangular and D diagonal.
struct Factors {
  size_t width = 0;
  std::vector<float> lower;  ///< L, row by row. Only what lies under the diagonal is meaningful.
  std::vector<float> pivots;

  /// The first half of `solve`, which multiplies by the inverse of L and returns the same.
  std::vector<float> substitute_forward(std::vector<float>& sides) const;

  /// Replaces a square of right-hand sides, one in each column, by the solutions. Returns each column's
  /// product with its solution, which in a regression is the variance that is explained.
  std::vector<float> solve(std::vector<float>& sides) const;
};

/// Nothing if rounding has left the matrix, which is square, other than positive definite.
std::optional<Factors> factorize(std::vector<double> matrix, size_t width);

}  // namespace tqlint
