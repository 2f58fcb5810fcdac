#include "ops/support/encoding.h"

#include <limits>

#include "simd/convert.h"

namespace tqlint {
namespace {

template <class T>
constexpr Bounds<int32_t> limits{std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};

/// Calls `action` with the elements of an 8-bit or 16-bit value.
template <class Action>
void with_elements(const Value& stored, Action action) {
  switch (stored.type) {
    case TensorType::INT8:
      return action(stored.as<int8_t>());
    case TensorType::UINT8:
      return action(stored.as<uint8_t>());
    case TensorType::INT16:
      return action(stored.as<int16_t>());
    default:
      fail<Unsupported>("{} is not a quantized type that tqlint computes with", name_of(stored.type));
  }
}

}  // namespace

Bounds<int32_t> bounds_of(TensorType type) {
  switch (type) {
    case TensorType::INT8:
      return limits<int8_t>;
    case TensorType::UINT8:
      return limits<uint8_t>;
    case TensorType::INT16:
      return limits<int16_t>;
    case TensorType::INT32:
      return limits<int32_t>;
    default:
      fail<Unsupported>("{} is not a quantized type that tqlint computes with", name_of(type));
  }
}

Bounds<float> real_bounds_of(const Tensor& stored) {
  const Affine affine = affine_of(stored);
  const Bounds<int32_t> steps = bounds_of(stored.type);
  const auto real = [&](int64_t step) { return affine.scale * static_cast<float>(step - affine.zero_point); };
  return {real(steps.low), real(steps.high)};
}

void encode(std::span<const float> reals, Affine affine, const Value& stored) {
  with_elements(stored, [&]<class T>(std::span<T> elements) {
    simd::encode(reals.data(), affine.scale, affine.zero_point, reals.size(), elements.data());
  });
}

void decode(const Value& stored, Affine affine, std::span<float> reals) {
  with_elements(stored, [&]<class T>(std::span<T> elements) {
    simd::decode(elements.data(), affine.scale, affine.zero_point, reals.size(), reals.data());
  });
}

}  // namespace tqlint
