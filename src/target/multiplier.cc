#include "target/multiplier.h"

namespace tqlint {

Multiplier multiplier_of(double real) {
  constexpr int64_t one = int64_t{1} << 31;
  int shift = 0;
  int64_t significand = std::llround(std::frexp(real, &shift) * static_cast<double>(one));
  if (significand == one) {
    significand /= 2;
    ++shift;
  }
  if (shift < -31) {
    return {};
  }
  return {static_cast<int32_t>(significand), shift};
}

}  // namespace tqlint
