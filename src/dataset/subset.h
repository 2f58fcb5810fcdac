#pragma once

#include <memory>

#include "dataset/dataset.h"

namespace tqlint {

/// At most `count` samples of a usable dataset, spread over it and read from it on demand.
std::shared_ptr<const Dataset> spread_subset(std::shared_ptr<const Dataset> whole, size_t count);

/// A usable dataset with the axes of one input's samples in another order: axis i of the result is axis
/// `order[i]` of `whole`'s.
std::shared_ptr<const Dataset> transposed(const std::shared_ptr<const Dataset>& whole, size_t input,
                                          std::vector<int> order);

}  // namespace tqlint
