#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ops/kernel.h"
#include "ops/node.h"
#include "ops/weighted/hybrid.h"
#include "simd/dense.h"
#include "target/multiplier.h"

namespace tqlint {

/// The real values of a float or symmetric 8-bit input, which must be known. Empty if it is left out.
std::vector<float> reals_of(const Node& node, int position);

/// Sets each row of `rows` to `row`, or to zeros if that is empty.
void fill_rows(std::span<float> rows, std::span<const float> row);

/// The working memory of one run's products. There is one at every step, so they share it.
class Workspace {
 public:
  enum Use : size_t { staging, input_steps, rounded_inputs, products, use_count };

  explicit Workspace(Host& host) : host_(host) {}

  /// Valid until the next request for the same use.
  template <class T>
  std::span<T> take(Use use, size_t count) {
    std::span<std::byte>& block = blocks_[use];
    if (block.size() < count * sizeof(T)) {
      block = {host_.scratch(count * sizeof(T)), count * sizeof(T)};
    }
    return {reinterpret_cast<T*>(block.data()), count};
  }

 private:
  Host& host_;
  std::array<std::span<std::byte>, use_count> blocks_;
};

/// A matrix of weights, [outputs, inputs], to apply to rows of floats. One dimension is a matrix's diagonal.
/// With 8-bit weights the kernel is hybrid: each row is first rounded to 8 bits at a scale of its own.
class Linear {
 public:
  Linear(const Operand& weights, bool asymmetric_inputs);

  /// Adds the product with each row of `rows` to the same row of `sums`.
  void add_product(std::span<const float> rows, std::span<float> sums, Workspace& workspace) const;

 private:
  std::span<const float> rounded(std::span<const float> rows, Workspace& workspace) const;

  size_t outputs_;
  size_t inputs_;
  std::optional<InputQuantization> rounding_;
  std::vector<float> diagonal_;
  std::optional<simd::DenseWeights> matrix_;
};

/// A matrix of int8 weights, [outputs, inputs], with an optional int32 bias, to apply to rows of int8.
class IntegerLinear {
 public:
  IntegerLinear(const Operand& weights, const Operand* bias, Affine input, float output_scale,
                Rescaling rescaling);

  /// Sets each row of `results` to the product with that of `rows`, in steps of the output scale.
  void multiply(std::span<const int8_t> rows, std::span<int32_t> results, Workspace& workspace) const;

 private:
  size_t outputs_;
  simd::DenseWeights matrix_;
  Multiplier multiplier_;
  Rescaling rescaling_;
};

}  // namespace tqlint
