#include "ops/support/fused_activation.h"

#include <limits>

namespace tqlint {

Bounds<float> float_clamp(FusedActivation activation) {
  constexpr float highest = std::numeric_limits<float>::max();
  switch (activation) {
    case FusedActivation::RELU:
      return {0, highest};
    case FusedActivation::RELU6:
      return {0, 6};
    case FusedActivation::RELU_N1_TO_1:
      return {-1, 1};
    default:
      return {-highest, highest};
  }
}

Bounds<int32_t> quantized_clamp(FusedActivation activation, const Operand& output) {
  const Bounds<float> real = float_clamp(activation);
  const Bounds<int32_t> stored = bounds_of(output.type);
  const Affine affine = output.affine();
  return {encode(real.low, affine, stored), encode(real.high, affine, stored)};
}

}  // namespace tqlint
