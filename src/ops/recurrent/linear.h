#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ops/node.h"
#include "target/multiplier.h"

namespace tqlint {

/// The real values of a float or symmetric 8-bit input, which must be known. Empty if it is left out.
std::vector<float> reals_of(const Node& node, int position);

/// Sets each row of `rows` to `row`, or to zeros if that is empty.
void fill_rows(std::span<float> rows, std::span<const float> row);

/// Throws InvalidOperator unless the factor is one that an integer kernel can hold.
Multiplier checked_multiplier(float factor);

/// A matrix of weights, [outputs, inputs], to apply to rows of floats. One dimension is a matrix's diagonal.
/// With 8-bit weights the kernel is hybrid: each row is first rounded to 8 bits at a scale of its own.
class Linear {
 public:
  Linear(const Operand& weights, bool asymmetric_inputs);

  /// Adds the product with each row of `rows` to the same row of `sums`.
  void add_product(std::span<const float> rows, std::span<float> sums) const;

 private:
  enum class Inputs { exact, symmetric, asymmetric };

  void add_exact_product(std::span<const float> rows, std::span<float> sums) const;

  size_t outputs_;
  size_t inputs_;
  bool is_diagonal_;
  Inputs rounding_;
  std::vector<float> weights_;
};

/// A matrix of int8 weights, [outputs, inputs], with an optional int32 bias, to apply to rows of int8.
class IntegerLinear {
 public:
  IntegerLinear(const Operand& weights, const Operand* bias, Affine input, float output_scale,
                Rescaling rescaling);

  /// Sets each row of `results` to the product with that of `rows`, in steps of the output scale.
  void multiply(std::span<const int8_t> rows, std::span<int32_t> results) const;

 private:
  size_t inputs_;
  std::span<const int8_t> weights_;
  std::vector<int32_t> offsets_;  // The bias, less what the input's zero point adds to each sum.
  Multiplier multiplier_;
  Rescaling rescaling_;
};

}  // namespace tqlint
