#pragma once

#include <optional>
#include <string_view>

#include "dataset/storage.h"
#include "model/types.h"

namespace tqlint {

/// What a file with no header looks like, such as "float64", if its numbers make no sense as `expected`.
std::optional<std::string_view> other_raw_type(const Storage& file, TensorType expected);

}  // namespace tqlint
