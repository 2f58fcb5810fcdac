#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "model/types.h"

namespace tqlint {

/// A release of TensorFlow Lite, such as 2.19.
struct Release {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Release&) const = default;
};

/// From "2.19" or "2.19.1".
std::optional<Release> parse_release(std::string_view text);
std::string to_string(Release release);

/// The first release that loads this version of a builtin; nothing if no release known to us does.
std::optional<Release> first_release(OpCode code, int version);

}  // namespace tqlint
