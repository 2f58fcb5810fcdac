#pragma once

#include <string>
#include <string_view>

namespace tqlint {

/// As a literal that C and C++ read alike: in quotes and in ASCII, with the same bytes.
std::string c_string(std::string_view text);

}  // namespace tqlint
