#pragma once

#include "ops/kernel.h"
#include "ops/node.h"
#include "ops/support/fused_activation.h"
#include "target/multiplier.h"

namespace tqlint {

/// How two quantized numbers become one. Below, a and b are the two less their zero points, and
/// A = (a << headroom) * first and B = (b << headroom) * second.
struct Combination {
  enum class Kind {
    sum,                 ///< (A + B) * output
    difference,          ///< (A - B) * output
    squared_difference,  ///< (A - B)^2 * output
    product,             ///< a * b * output
    rectified_product,   ///< The product where a is negative, and A elsewhere.
  };

  Kind kind = Kind::sum;
  int headroom = 0;
  Multiplier first;
  Multiplier second;
  Multiplier output;
  int32_t first_zero_point = 0;
  int32_t second_zero_point = 0;
  int32_t output_zero_point = 0;
  int32_t low = 0;
  int32_t high = 0;
};

/// The kernel of an operator that combines two quantized inputs. The caller sets how, with what multipliers;
/// the zero points and the bounds are taken from the operands here.
Kernel combination_kernel(const Node& node, Combination combination,
                          FusedActivation activation = FusedActivation::NONE);

}  // namespace tqlint
