#pragma once

#include <cstddef>
#include <memory>

#include "dataset/dataset.h"

namespace tqlint {

/// At most `limit` samples of `dataset`, chosen as by `Subset`, as they would be had `input` been normalized
/// in another way, to within rounding. The input must take reals and have the channels that `normalization`
/// needs. `dataset` must outlive the result.
std::unique_ptr<Dataset> renormalized(const Dataset& dataset, size_t input,
                                      const Normalization& normalization, size_t limit);

}  // namespace tqlint
