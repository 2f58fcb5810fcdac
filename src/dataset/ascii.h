#pragma once

#include <string>

namespace tqlint {

// Unlike <cctype>, these do not depend on the locale of a program that embeds tqlint.

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

inline std::string lowercase(std::string text) {
  for (char& c : text) {
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return text;
}

}  // namespace tqlint
