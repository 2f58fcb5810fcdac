#pragma once

#include "model/types.h"

namespace tqlint {

/// How many scales a tensor of weights gets, where the kernel could take one for each channel.
enum class Granularity { per_channel, per_tensor_if_dense, per_tensor };

/// How weights are stored. The default is the usual int8.
struct WeightFormat {
  int bits = 8;
  Granularity granularity = Granularity::per_channel;

  bool operator==(const WeightFormat&) const = default;
};

/// How one operator computes.
struct Scheme {
  TensorType activations = TensorType::INT8;
  WeightFormat weights;

  bool operator==(const Scheme&) const = default;
};

/// That of an operator which is left as it is.
inline constexpr Scheme float_scheme{TensorType::FLOAT32, {.bits = 32}};

/// What --keep-int16 and --keep-float make of a scheme: 16 bits keep its weights, and float does not.
constexpr Scheme widened_to(TensorType activations, Scheme scheme) {
  return activations == TensorType::FLOAT32 ? float_scheme : Scheme{activations, scheme.weights};
}

}  // namespace tqlint
