#pragma once

#include <functional>

#include "model/model.h"

namespace tqlint {

/// What one run of an operator computes: its multiply-adds or, if it has no product, its output's elements.
/// `shape_of` gives the shape of a tensor by its index.
double multiply_adds(const Operator& op, const std::function<Shape(int tensor)>& shape_of);

/// Throws a ResourceError if one sample would take more of them than any model for a device does.
void require_feasible(double multiply_adds);

}  // namespace tqlint
