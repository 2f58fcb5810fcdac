#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace tqlint {

inline void exp_of(const float* in, size_t count, float* out) {
  std::transform(in, in + count, out, [](float x) { return std::exp(x); });
}

inline void logistic_of(const float* in, size_t count, float* out) {
  std::transform(in, in + count, out, [](float x) { return 1 / (1 + std::exp(-x)); });
}

inline void tanh_of(const float* in, size_t count, float* out) {
  std::transform(in, in + count, out, [](float x) { return std::tanh(x); });
}

inline void elu_of(const float* in, size_t count, float* out) {
  std::transform(in, in + count, out, [](float x) { return x < 0 ? std::expm1(x) : x; });
}

inline void hard_swish_of(const float* in, size_t count, float* out) {
  std::transform(in, in + count, out, [](float x) { return x * std::clamp(x + 3, 0.0F, 6.0F) / 6; });
}

inline void gelu_of(const float* in, size_t count, float* out) {
  std::transform(in, in + count, out, [](float x) { return 0.5F * x * std::erfc(x * -0.70710678F); });
}

inline void approximate_gelu_of(const float* in, size_t count, float* out) {
  std::transform(in, in + count, out, [](float x) {
    return 0.5F * x * (1 + std::tanh(0.79788456F * (x + 0.044715F * x * x * x)));
  });
}

}  // namespace tqlint
