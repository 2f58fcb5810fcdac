#include "ops/math/quantized.h"

#include <cmath>
#include <numbers>

#include "ops/support/checked_multiplier.h"

namespace tqlint {

bool stands_for_reals(const Operand& operand) {
  return operand.type == TensorType::INT8 || operand.type == TensorType::UINT8 ||
         (operand.type == TensorType::INT16 && operand.tensor->is_quantized());
}

Affine usable_affine(const Operand& operand) {
  const Affine affine = operand.affine();
  const Bounds<int32_t> allowed =
      operand.type == TensorType::INT16 ? Bounds<int32_t>{0, 0} : bounds_of(operand.type);
  require<Unsupported>(allowed.clamp(affine.zero_point) == affine.zero_point,
                       "'{}' has a zero point of {}, which {} kernels do not take", operand.tensor->name,
                       affine.zero_point, name_of(operand.type));
  return affine;
}

void require_output_affine(const Node& node, Affine affine, float tolerance) {
  const Affine actual = node.output().affine();
  const int32_t zero_point = affine.zero_point + (node.output().type == TensorType::UINT8 ? 128 : 0);
  require(
      std::abs(actual.scale - affine.scale) <= tolerance * affine.scale && actual.zero_point == zero_point,
      "the output has scale {} and zero point {}, but must have {} and {}", actual.scale, actual.zero_point,
      affine.scale, zero_point);
}

std::optional<int> power_of_two(float scale) {
  const float exponent = std::log(scale) * (1 / std::numbers::ln2_v<float>);
  const float nearest = std::round(exponent);
  return std::abs(exponent - nearest) < 1e-3F ? std::optional(static_cast<int>(nearest)) : std::nullopt;
}

int32_t rescale_unguarded(int32_t x, Multiplier by, Rescaling rescaling) {
  if (rescaling == Rescaling::once) {
    return by.shift < -31 ? 0 : rescale_once(x, by);
  }
  const int32_t product = doubling_high_multiply(x, by.significand);
  const int count = -by.shift & 63;
  return count < 32 ? rounding_shift_right(product, count)
                    : (product >> (count - 32)) + (product >= 0 ? 1 : 0);
}

Rescaler rescaler_for(const Node& node, double factor) {
  return {.by = checked_multiplier(factor),
          .rescaling = node.rounding.other,
          .zero_point = usable_affine(node.output()).zero_point,
          .bounds = bounds_of(node.output().type)};
}

}  // namespace tqlint
