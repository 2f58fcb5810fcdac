#pragma once

#include <optional>
#include <string_view>

namespace tqlint {

/// The number in a cell whose decimal mark is `mark`, '.' or ','. Thousands may be grouped by the other mark,
/// a space or an apostrophe. TRUE and FALSE are 1 and 0.
std::optional<double> parse_number(std::string_view cell, char mark);

/// Whether the cell is a number under either decimal mark.
bool is_number(std::string_view cell);

}  // namespace tqlint
