#pragma once

#include <string_view>

namespace tqlint {

/// tqlint's own version, such as "0.1.0".
std::string_view version();

}  // namespace tqlint
