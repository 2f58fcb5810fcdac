#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <string_view>

#include "lint/finding.h"

// No meaning rests on hue alone: bands of error differ in lightness, and every colour comes with words.
namespace tqlint::diagram::palette {

struct Colours {
  std::string_view fill;
  std::string_view ink;
};

inline constexpr std::string_view ink = "#1c2330";
inline constexpr std::string_view faint = "#566072";
inline constexpr std::string_view line = "#8b95a7";
inline constexpr std::string_view paper = "#ffffff";
inline constexpr Colours port{"#2f3a4d", paper};
inline constexpr Colours layer_box{"#f5f3ec", "#6b6247"};
inline constexpr Colours subgraph_box{"#f4f6f9", faint};
inline constexpr Colours on_cpu{"#dcdcdc", ink};
inline constexpr Colours float_island{"#d5f3e8", "#00674f"};

/// The colours of a layer whose own signal to noise is at least `from_db`.
struct Band {
  double from_db;
  std::string_view name;
  Colours colours;
};

inline constexpr std::array<Band, 5> bands{{
    {40, "over 40", {"#eef4fc", ink}},
    {30, "30 to 40", {"#cbdcf3", ink}},
    {20, "20 to 30", {"#a3aee0", ink}},
    {10, "10 to 20", {"#7556b3", paper}},
    {-std::numeric_limits<double>::infinity(), "under 10", {"#45136b", paper}},
}};

inline const Band& band_of(double own_db) {
  return *std::find_if(bands.begin(), bands.end() - 1,
                       [&](const Band& band) { return own_db >= band.from_db; });
}

inline Colours of(Severity severity) {
  if (severity == Severity::error) {
    return {"#c4281c", paper};
  }
  return severity == Severity::warning ? Colours{"#f2b632", ink} : Colours{"#5f6b7e", paper};
}

}  // namespace tqlint::diagram::palette
