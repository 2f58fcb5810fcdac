#pragma once

#include <span>

#include "target/fit.h"

namespace tqlint {

/// The share of a model's multiply-adds that these operators do, from 0 to 1, by the stored shapes. One that
/// has no products counts 1 for each element that it writes.
double share_of_arithmetic(const Model& model, std::span<const Place> operators);

/// Those of the fit's obstacles, in execution order.
std::vector<Place> operators_on_cpu(const Fit& fit);

}  // namespace tqlint
