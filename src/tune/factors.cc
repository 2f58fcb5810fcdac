#include "tune/factors.h"

#include <cmath>

namespace tqlint {

std::vector<float> Factors::solve(std::vector<float>& sides) const {
  const auto subtract = [&](size_t row, size_t other, float factor) {
    float* const target = &sides[row * width];
    const float* const source = &sides[other * width];
    for (size_t column = 0; column < width; ++column) {
      target[column] -= factor * source[column];
    }
  };
  for (size_t i = 0; i < width; ++i) {
    for (size_t k = 0; k < i; ++k) {
      subtract(i, k, lower[(i * width) + k]);
    }
  }
  std::vector<float> explained(width);
  for (size_t i = width; i-- > 0;) {
    for (size_t column = 0; column < width; ++column) {
      float& side = sides[(i * width) + column];
      explained[column] += side * side / pivots[i];
      side /= pivots[i];
    }
    for (size_t k = i + 1; k < width; ++k) {
      subtract(i, k, lower[(k * width) + i]);
    }
  }
  return explained;
}

std::optional<Factors> factorize(std::vector<double> matrix, size_t width) {
  Factors factors{.width = width};
  std::vector<double> column(width);
  for (size_t j = 0; j < width; ++j) {
    const double pivot = matrix[j * (width + 1)];
    factors.pivots.push_back(static_cast<float>(pivot));
    if (pivot < 0 || !std::isnormal(factors.pivots.back())) {
      return std::nullopt;
    }
    for (size_t i = j + 1; i < width; ++i) {
      column[i] = matrix[(i * width) + j];
      const double factor = matrix[(i * width) + j] /= pivot;
      for (size_t k = j + 1; k <= i; ++k) {
        matrix[(i * width) + k] -= factor * column[k];
      }
    }
  }
  factors.lower.assign(matrix.begin(), matrix.end());
  return factors;
}

}  // namespace tqlint
