#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "ops/node.h"
#include "ops/support/encoding.h"
#include "target/multiplier.h"

namespace tqlint {

/// Whether kernels take the operand's integers for reals. int16 without a scale is a plain integer.
bool stands_for_reals(const Operand& operand);

/// The parameters of a quantized operand, with a zero point that its type can store: 0 for int16.
Affine usable_affine(const Operand& operand);

/// Throws InvalidOperator unless the output has these parameters, its scale within a share `tolerance`.
/// `affine` is that of the signed type; a uint8 zero point is 128 higher.
void require_output_affine(const Node& node, Affine affine, float tolerance = 0);

inline bool follows_micro(const Node& node) {
  return node.rounding.kernels == KernelSet::micro;
}

/// For a factor that LiteRT works out from the scales in double precision, and TFLite Micro in single.
inline double as_runtime_has(const Node& node, double factor) {
  return follows_micro(node) ? static_cast<float>(factor) : factor;
}

/// The exponent of a scale that LiteRT takes for a power of two.
std::optional<int> power_of_two(float scale);

/// rescale() for kernels that shift right without looking at the count. Beyond 0..31 the processor uses
/// the count's low five bits, and the result is the nonsense that LiteRT computes.
int32_t rescale_unguarded(int32_t x, Multiplier by, Rescaling rescaling);

inline int32_t saturated_to_16_bits(int64_t x) {
  return static_cast<int32_t>(std::clamp<int64_t>(x, -32768, 32767));
}

/// The last steps of most integer kernels, from a wide result to what the output stores.
struct Rescaler {
  Multiplier by;
  Rescaling rescaling;
  int32_t zero_point;
  Bounds<int32_t> bounds;

  /// For a result that is at the output's scale already.
  int32_t stored(int64_t steps) const {
    return static_cast<int32_t>(std::clamp<int64_t>(steps + zero_point, bounds.low, bounds.high));
  }

  int32_t operator()(int32_t x) const { return stored(rescale(x, by, rescaling)); }
};

/// Multiplies by `factor` into the whole range of the operator's output.
Rescaler rescaler_for(const Node& node, double factor);

}  // namespace tqlint
