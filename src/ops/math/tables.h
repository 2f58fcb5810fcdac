#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "ops/math/elementwise.h"
#include "ops/node.h"

namespace tqlint {

/// Looks up each element of an 8-bit input in a table of `function`, from stored value to stored value.
Kernel byte_table_kernel(const Node& node, const std::function<int32_t(int32_t)>& function);

/// Applies `function`, from stored value to stored value, to an int8, uint8 or int16 input.
template <class Function>
Kernel stored_value_kernel(const Node& node, Function function) {
  return node.input(0).type == TensorType::INT16 ? unary_kernel<int16_t>(function)
                                                 : byte_table_kernel(node, function);
}

/// A function of an int16 as LiteRT approximates it: by 512 straight pieces.
class PiecewiseLinear {
 public:
  /// `function` takes reals of `input_scale` and gives reals of `output_scale`. The knots depend on the
  /// precision that they are worked out in, which is float or double.
  template <class Real>
  PiecewiseLinear(const std::function<Real(Real)>& function, Real input_scale, int32_t input_zero_point,
                  Real output_scale);

  int32_t operator()(int32_t x) const {
    const int16_t* piece = &knots_[(x >> 7) + pieces / 2];
    const auto rise = static_cast<int16_t>(piece[1] - piece[0]);
    return static_cast<int16_t>(piece[0] + ((rise * (x & 127) + 64) >> 7));
  }

 private:
  static constexpr int pieces = 512;
  std::array<int16_t, pieces + 1> knots_{};
};

/// Applies a function of reals to an int8, uint8 or int16 input through the tables that LiteRT builds.
Kernel real_function_kernel(const Node& node, const std::function<float(float)>& function);

}  // namespace tqlint
