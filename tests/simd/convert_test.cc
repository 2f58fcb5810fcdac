#include "simd/convert.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "simd/every_instruction_set.h"

namespace tqlint::simd {
namespace {

/// Ties, their neighbours, and what no type can hold.
std::vector<float> awkward_reals(float scale, bool is_finite) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  std::vector<float> reals{std::nanf(""), infinity, -infinity, 1e30F, -1e30F, -0.0F, 32767.5F * scale};
  if (is_finite) {
    reals = {1e9F * scale, -1e9F * scale, 32767.5F * scale};
  }
  for (int halves = -600; halves <= 600; ++halves) {
    const float real = static_cast<float>(halves) / 2 * scale;
    reals.insert(reals.end(), {std::nextafter(real, -infinity), real, std::nextafter(real, infinity)});
  }
  return reals;
}

TEST_CASE_TEMPLATE("encoding and decoding agree with the plain formulas", T, int8_t, uint8_t, int16_t) {
  constexpr int32_t zero_point = 9;
  for (const auto& [scale, is_finite] :
       {std::pair(1.0F, false), {1.0F, true}, {0.0173F, false}, {0.0173F, true}}) {
    const std::vector<float> reals = awkward_reals(scale, is_finite);
    for (const size_t count : {size_t{0}, size_t{3}, size_t{16}, reals.size()}) {
      std::vector<T> expected;
      std::vector<float> expected_reals;
      for (size_t i = 0; i < count; ++i) {
        const float steps = std::isnan(reals[i]) ? 0 : std::round(reals[i] / scale);
        expected.push_back(static_cast<T>(std::clamp<float>(steps + zero_point, std::numeric_limits<T>::min(),
                                                            std::numeric_limits<T>::max())));
        expected_reals.push_back(scale * static_cast<float>(expected.back() - zero_point));
      }
      on_every_instruction_set([&] {
        std::vector<T> stored(count);
        encode(reals.data(), scale, zero_point, count, stored.data());
        CHECK(stored == expected);
        std::vector<float> decoded(count);
        decode(stored.data(), scale, zero_point, count, decoded.data());
        CHECK(decoded == expected_reals);
      });
    }
  }
}

}  // namespace
}  // namespace tqlint::simd
