#include "ops/recurrent/fixed_point.h"

#include <array>

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include "ops/math/sigmoid_table.h"

namespace tqlint {
namespace {

/// Brings x to the scale of the int16 kernels' table.
int32_t table_position(int32_t x, int integer_bits) {
  const int shift = fraction_bits - integer_bits - gate_fraction_bits;
  return shift > 0 ? (3 * x + (1 << (shift - 1))) >> shift : x * (3 << -shift);
}

template <int IntegerBits>
const Table16& tanh_table_of(KernelSet kernels) {
  if (kernels == KernelSet::micro) {
    static const Table16 interpolated(
        [](int16_t x) { return static_cast<int16_t>(interpolated_tanh(table_position(x, IntegerBits))); });
    return interpolated;
  }
  static const Table16 table(
      [](int16_t x) { return gemmlowp::tanh(gemmlowp::FixedPoint<int16_t, IntegerBits>::FromRaw(x)).raw(); });
  return table;
}

}  // namespace

Table16::Table16(int16_t (*function)(int16_t)) : results_(size_t{1} << 16U) {
  for (size_t bits = 0; bits < results_.size(); ++bits) {
    results_[bits] = function(static_cast<int16_t>(bits));
  }
}

const Table16& logistic_table(KernelSet kernels) {
  if (kernels == KernelSet::micro) {
    static const Table16 interpolated(
        [](int16_t x) { return static_cast<int16_t>(interpolated_logistic(table_position(x, 3))); });
    return interpolated;
  }
  static const Table16 table(
      [](int16_t x) { return gemmlowp::logistic(gemmlowp::FixedPoint<int16_t, 3>::FromRaw(x)).raw(); });
  return table;
}

const Table16& tanh_table(int integer_bits, KernelSet kernels) {
  constexpr std::array tables{tanh_table_of<0>, tanh_table_of<1>, tanh_table_of<2>, tanh_table_of<3>,
                              tanh_table_of<4>, tanh_table_of<5>, tanh_table_of<6>};
  static_assert(tables.size() == max_tanh_integer_bits + 1);
  return tables.at(integer_bits)(kernels);
}

}  // namespace tqlint
