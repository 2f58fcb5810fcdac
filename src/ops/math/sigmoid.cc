#include <array>
#include <cmath>
#include <cstdlib>

#include "ops/definition.h"
#include "ops/math/operations.h"
#include "ops/math/quantized.h"
#include "ops/math/tables.h"
#include "simd/functions.h"

namespace tqlint {
namespace {

constexpr Affine logistic_int8{1.0F / 256, -128};
constexpr Affine tanh_int8{1.0F / 128, 0};
constexpr Affine unit_int16{1.0F / 32768, 0};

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

/// Brings an int16 input to the tables' scale, 1 / (3 * 4096).
class TablePosition {
 public:
  /// A scale that is nearly a power of two, from 2^-12 to 2^`highest_exact`, counts as exactly that.
  TablePosition(const Node& node, int highest_exact) {
    require_output_affine(node, unit_int16, 7e-4F);
    const float scale = usable_affine(node.input(0)).scale;
    const int exponent = power_of_two(scale).value_or(0);
    if (exponent >= -12 && exponent <= highest_exact) {
      factor_ = 3 << (exponent + 12);
      return;
    }
    double factor = scale * 4096.0 * 3;
    require(factor < 0x1p31, "the input's scale of {} is more than the kernel can hold", scale);
    for (; factor <= 32767 / 2.0 && shift_ < 31; ++shift_) {
      factor *= 2;
    }
    factor_ = static_cast<int32_t>(factor);
  }

  int32_t operator()(int32_t x) const {
    return Plus{}(Times{}(x, factor_), static_cast<int32_t>((int64_t{1} << shift_) / 2)) >> shift_;
  }

 private:
  int32_t factor_ = 0;
  int shift_ = 0;
};

Kernel prepare_logistic(const Node& node) {
  switch (shared_type(node)) {
    case TensorType::FLOAT32:
      return vector_kernel(simd::Function::logistic);
    case TensorType::INT16:
      return unary_kernel<int16_t>([position_of = TablePosition(node, -12)](int32_t x) {
        const int32_t position = position_of(x);
        const int32_t value = interpolated(position, 9, 32767 << 10);
        return ((position >= 0 ? value : (1 << 25) - value - 1) + (1 << 9)) >> 10;
      });
    default:
      Kernel kernel = real_function_kernel(node, [](float x) { return 1 / (1 + std::exp(-x)); });
      const float scale = node.output().affine().scale;
      require(scale == logistic_int8.scale, "the output has a scale of {}, but must have 1/256", scale);
      return kernel;
  }
}

/// tanh(x) = 2 logistic(2x) - 1.
Kernel prepare_tanh(const Node& node) {
  switch (shared_type(node)) {
    case TensorType::FLOAT32:
      return vector_kernel(simd::Function::tanh);
    case TensorType::INT16:
      return unary_kernel<int16_t>([position_of = TablePosition(node, -11)](int32_t x) {
        const int32_t position = position_of(x);
        const int32_t value = interpolated(position, 8, 65535 << 8) - (1 << 23);
        return ((position >= 0 ? value : -value - 1) + (1 << 7)) >> 8;
      });
    default:
      return real_function_kernel(node, [](float x) { return std::tanh(x); });
  }
}

OpDefinition sigmoid(OpCode code, Prepare prepare, Affine int8) {
  return {.code = code,
          .shapes = same_shape,
          .prepare = prepare,
          .quantization = {.form = IntegerForm::fixed_output,
                           .int16 = true,
                           .fixed_int8 = int8,
                           .fixed_int16 = unit_int16},
          .version = version_by_type<2, 3>};
}

}  // namespace

std::vector<OpDefinition> sigmoid_ops() {
  return {sigmoid(OpCode::LOGISTIC, prepare_logistic, logistic_int8),
          sigmoid(OpCode::TANH, prepare_tanh, tanh_int8)};
}

}  // namespace tqlint
