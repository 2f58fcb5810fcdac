#pragma once

#include <cstddef>
#include <span>

namespace tqlint {

/// Samples are dealt into this many folds. It is prime, so that classes which take turns reach every fold.
inline constexpr size_t jackknife_folds = 13;

/// The standard error of a figure, from its values with each fold left out in turn. 0 for fewer than two.
double standard_error(std::span<const double> jackknife);

/// The same for the difference between two figures. Folds are paired, so that what is hard about a sample
/// cancels. Where they cannot be, the errors count as independent.
double standard_error_of_difference(std::span<const double> first, std::span<const double> second);

}  // namespace tqlint
