#include "base/c_string.h"

#include <fmt/format.h>

namespace tqlint {

std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\' || c == '?') {  // Two question marks may start a trigraph.
      literal += {'\\', c};
    } else if (byte < ' ' || byte > '~') {
      literal += fmt::format("\\{:03o}", byte);  // A hex escape would take in the digits that follow.
    } else {
      literal += c;
    }
  }
  return literal + '"';
}

}  // namespace tqlint
