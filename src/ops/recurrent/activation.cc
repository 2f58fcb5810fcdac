#include "ops/recurrent/activation.h"

#include <algorithm>
#include <cmath>

namespace tqlint {

void apply_logistic(std::span<float> values) {
  std::ranges::transform(values, values.begin(), [](float x) { return 1 / (1 + std::exp(-x)); });
}

void apply_activation(FusedActivation activation, std::span<float> values) {
  if (activation == FusedActivation::TANH) {
    std::ranges::transform(values, values.begin(), [](float x) { return std::tanh(x); });
  } else if (activation == FusedActivation::SIGN_BIT) {
    std::ranges::transform(values, values.begin(), [](float x) { return std::signbit(x) ? 1.0F : 0.0F; });
  } else if (activation != FusedActivation::NONE) {
    const Bounds<float> bounds = float_clamp(activation);
    std::ranges::transform(values, values.begin(), [&](float x) { return bounds.clamp(x); });
  }
}

}  // namespace tqlint
