#pragma once

#include <cmath>

#include "ops/errors.h"
#include "target/multiplier.h"

namespace tqlint {

/// A factor that was worked out from scales. Throws InvalidOperator if it is 2^30 or more, or no number.
/// ai-edge-litert 2.4.1 works most such factors out in double precision. TensorFlow 2.19 does so in float for
/// MUL, ABS and the RELU family, which moves a rare result by one step.
inline Multiplier checked_multiplier(double real) {
  require(std::abs(real) < 0x1p30, "the scales call for a factor of {:.3g}, which integers cannot hold",
          real);
  return multiplier_of(real);
}

}  // namespace tqlint
