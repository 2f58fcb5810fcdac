#pragma once

#include <cstddef>
#include <string_view>

#include "base/bytes.h"

namespace tqlint::fuzz {

/// An input is so many bytes that choose the options, and then a file.
inline constexpr size_t choice_bytes = 2;

/// Gives a file to the reader of that name, and to all that runs behind it. Throws Error where tqlint would
/// refuse it; anything else that it throws is a fault.
using Target = void (*)(unsigned choices, const Bytes& file);

/// Null if there is none of that name.
Target find_target(std::string_view name);

}  // namespace tqlint::fuzz
