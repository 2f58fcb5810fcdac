#include "ops/math/sigmoid_table.h"

#include <array>
#include <cmath>
#include <cstdlib>

namespace tqlint {
namespace {

/// The logistic function at 0, 1/24, 2/24 and so on, in 65536ths. Both int16 kernels interpolate in it.
const std::array<int32_t, 256>& logistic_knots() {
  static const auto knots = [] {
    std::array<int32_t, 256> values{};
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = static_cast<int32_t>(std::lround(65536 / (1 + std::exp(static_cast<double>(i) / -24))));
    }
    // LiteRT holds these one above the nearest value.
    for (const int raised :
         {4,  8,  12, 14, 15, 16, 17, 19, 20, 21, 22, 25, 27, 28, 29, 30, 31,  33,  34,  35,  37,  39,
          40, 41, 43, 44, 45, 46, 49, 50, 54, 62, 63, 64, 66, 82, 86, 93, 100, 103, 112, 116, 135, 255}) {
      ++values[raised];
    }
    return values;
  }();
  return knots;
}

/// The logistic function at a `position` that has `bits` bits between knots, with 16 + `bits` bits after the
/// point. Past the last knot it is `ceiling`.
int32_t interpolated(int32_t position, int bits, int32_t ceiling) {
  const int64_t distance = std::abs(int64_t{position});
  const int64_t knot = distance >> bits;
  if (knot >= 255) {
    return ceiling;
  }
  const auto& knots = logistic_knots();
  const auto past_knot = static_cast<int32_t>(distance - (knot << bits));
  return (knots[knot] << bits) + past_knot * (knots[knot + 1] - knots[knot]);
}

}  // namespace

int32_t interpolated_logistic(int32_t position) {
  const int32_t value = interpolated(position, 9, 32767 << 10);
  return ((position >= 0 ? value : (1 << 25) - value - 1) + (1 << 9)) >> 10;
}

/// tanh(x) = 2 logistic(2x) - 1.
int32_t interpolated_tanh(int32_t position) {
  const int32_t value = interpolated(position, 8, 65535 << 8) - (1 << 23);
  return ((position >= 0 ? value : -value - 1) + (1 << 7)) >> 8;
}

}  // namespace tqlint
