#include "quantize/pin.h"

#include <cmath>

#include "model/options.h"
#include "ops/support/encoding.h"
#include "quantize/groups.h"
#include "quantize/plan.h"

namespace tqlint {

Pin pin_like(const Tensor& stored) {
  const TensorType type = group_type(stored.type);
  Affine affine = affine_of(stored);
  affine.zero_point -= stored.type == TensorType::UINT8 ? 128 : 0;
  const Bounds<int32_t> bounds = bounds_of(type);
  const auto real = [&](int32_t step) { return affine.scale * static_cast<float>(step - affine.zero_point); };
  return {{real(bounds.low), real(bounds.high)}, type, affine};
}

Pin trained_pin(const Operator& op) {
  const auto& options = options_of<schema::FakeQuantOptionsT>(op);
  // Training moves the range so that zero falls on one of its own steps.
  const float steps = std::ldexp(1.0F, std::clamp(options.num_bits, 1, 16)) - 1;
  const float scale = (options.max - options.min) / steps;
  const float zero = scale > 0 ? std::round(std::clamp(-options.min / scale, 0.0F, steps)) : 0;
  const Range range{-zero * scale, (steps - zero) * scale};
  if (options.num_bits != 8 || !(scale > 0)) {
    return {range};
  }
  return {range, TensorType::INT8, {scale, static_cast<int32_t>(zero) - 128}};
}

Affine pinned_affine(const Pin& pin, TensorType type) {
  return type == pin.type ? pin.affine : affine_for({type}, pin.range);
}

}  // namespace tqlint
