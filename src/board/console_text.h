#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tqlint {

/// A line of a console's log that ends in numbers.
struct PrintedLine {
  std::string label;  ///< The words before them in small letters, without digits or a time stamp.
  std::vector<std::string> numbers;  ///< As printed, but in small letters.
};

/// Those of a log or a hex dump. A line of bare numbers takes the label above it, if a list was open.
std::vector<PrintedLine> printed_lines(std::string_view text);

/// Whether this is a run of hexadecimal digits.
bool is_hex(std::string_view word);

}  // namespace tqlint
