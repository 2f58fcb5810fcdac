#pragma once

#include <vector>

#include "base/parallel.h"
#include "optimize/tuning/stepper.h"

namespace tqlint {

/// One tensor as the float model and the quantized one have computed it, on the same samples.
struct Twins {
  const Stepper& in_float;
  int float_tensor = absent;
  const Stepper& in_integers;
  int stored_tensor = absent;
};

/// What to add to each channel ahead of the activation function, so that its mean behind that function is the
/// float model's. A mean error that the samples do not agree on is shrunk toward zero. `stored` is the
/// quantized tensor, which has one scale.
std::vector<float> bias_correction(const Twins& twins, const Tensor& stored, const Workers& workers);

}  // namespace tqlint
