#include "simd/statistics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "simd/convert.h"
#include "simd/kernels.h"

namespace tqlint::simd {
namespace {

constexpr size_t fewest_summed_in_floats = 1024;

/// Adds any number of values. Only the last call may have a count that is no multiple of the lanes.
void add_errors(const float* real, const float* actual, size_t count, ErrorLanes& lanes) {
  const size_t whole = count - count % ErrorLanes::count;
  kernels().add_errors(real, actual, whole, lanes);
  if (whole < count) {
    std::array<float, ErrorLanes::count> last_real{};
    std::array<float, ErrorLanes::count> last_actual{};
    std::copy(real + whole, real + count, last_real.begin());
    std::copy(actual + whole, actual + count, last_actual.begin());
    kernels().add_errors(last_real.data(), last_actual.data(), ErrorLanes::count, lanes);
  }
}

ErrorSums totals(const ErrorLanes& lanes) {
  const auto total = [](const auto& sums) { return std::accumulate(sums.begin(), sums.end(), 0.0); };
  return {total(lanes.signal), total(lanes.noise), total(lanes.sum)};
}

template <class T>
void add_decoded_errors(const float* real, const T* stored, float scale, int32_t zero_point, size_t count,
                        ErrorLanes& lanes) {
  std::array<float, 64 * ErrorLanes::count> actual;  // NOLINT(*-member-init): written first
  for (size_t at = 0; at < count; at += actual.size()) {
    const size_t length = std::min(actual.size(), count - at);
    decode(stored + at, scale, zero_point, length, actual.data());
    add_errors(real + at, actual.data(), length, lanes);
  }
}

/// Whether no square overflowed a float, and those that vanished would not have counted.
bool fits_floats(const ErrorSums& sums) {
  return std::isfinite(sums.signal + sums.noise) && sums.signal > 1e-12;
}

template <class T>
ErrorSums stored_error_sums(const float* real, const T* stored, float scale, int32_t zero_point,
                            size_t count) {
  ErrorLanes lanes;
  size_t done = count < fewest_summed_in_floats ? 0 : count - count % ErrorLanes::count;
  std::get<Coder<T>>(kernels().coders).add_errors(real, stored, scale, zero_point, done, lanes);
  if (!fits_floats(totals(lanes))) {
    lanes = {};
    done = 0;
  }
  add_decoded_errors(real + done, stored + done, scale, zero_point, count - done, lanes);
  return totals(lanes);
}

}  // namespace

Extent extent_of(const float* values, size_t count) {
  return kernels().extent_of(values, count);
}

ErrorSums error_sums(const float* real, const float* actual, size_t count) {
  ErrorLanes lanes;
  add_errors(real, actual, count, lanes);
  return totals(lanes);
}

ErrorSums error_sums(const float* real, const int8_t* stored, float scale, int32_t zero_point, size_t count) {
  return stored_error_sums(real, stored, scale, zero_point, count);
}

ErrorSums error_sums(const float* real, const uint8_t* stored, float scale, int32_t zero_point,
                     size_t count) {
  return stored_error_sums(real, stored, scale, zero_point, count);
}

ErrorSums error_sums(const float* real, const int16_t* stored, float scale, int32_t zero_point,
                     size_t count) {
  return stored_error_sums(real, stored, scale, zero_point, count);
}

}  // namespace tqlint::simd
