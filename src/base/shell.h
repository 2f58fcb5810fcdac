#pragma once

#include <string>
#include <string_view>

namespace tqlint {

/// `word` as a POSIX shell must be given it, in quotes only where it needs them.
std::string for_shell(std::string_view word);

}  // namespace tqlint
