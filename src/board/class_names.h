#pragma once

#include <span>
#include <string>
#include <vector>

#include "board/c_array.h"
#include "dataset/samples.h"

namespace tqlint {

/// For each output whose classes the data, the `given` names or the metadata name, in that order of trust.
std::vector<ClassNames> class_names(const Model& model, std::span<const Samples> data,
                                    const std::vector<std::string>& given);

}  // namespace tqlint
