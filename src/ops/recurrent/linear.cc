#include "ops/recurrent/linear.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "ops/support/checked_multiplier.h"

namespace tqlint {
namespace {

std::vector<float> reals_of(const Operand& operand) {
  if (operand.type == TensorType::FLOAT32) {
    const std::span<const float> values = operand.as<float>();
    return {values.begin(), values.end()};
  }
  // Early converters marked signed weights as uint8, and LiteRT reads both types as signed.
  if (operand.type != TensorType::INT8 && operand.type != TensorType::UINT8) {
    fail<Unsupported>("'{}' is {}, beside float activations", operand.tensor->name, name_of(operand.type));
  }
  const float scale = operand.affine().scale;
  std::vector<float> reals(operand.count());
  std::ranges::transform(operand.as<int8_t>(), reals.begin(),
                         [&](int8_t stored) { return scale * static_cast<float>(stored); });
  return reals;
}

simd::DenseWeights packed(const Operand& weights, const Operand* bias, Affine input) {
  require<Unsupported>(weights.count() > 0, "'{}' has no elements", weights.tensor->name);
  require<Unsupported>(std::in_range<int8_t>(input.zero_point),
                       "it multiplies int8 values round a zero point of {}", input.zero_point);
  return {{simd::Element::int8, input.zero_point},
          {simd::Element::int8},
          weights.data,
          static_cast<size_t>(weights.shape.front()),
          static_cast<size_t>(weights.shape.back()),
          bias != nullptr ? bias->data : nullptr};
}

void multiply_rows(const simd::DenseWeights& matrix, const void* rows, size_t count, void* sums,
                   Workspace& workspace) {
  if (count > 0) {
    matrix.multiply(rows, count,
                    workspace.take<std::byte>(Workspace::staging, matrix.scratch_bytes(count)).data(), sums);
  }
}

}  // namespace

std::vector<float> reals_of(const Node& node, int position) {
  return node.has_input(position) ? reals_of(node.input(position)) : std::vector<float>();
}

void fill_rows(std::span<float> rows, std::span<const float> row) {
  if (row.empty()) {
    std::ranges::fill(rows, 0.0F);
    return;
  }
  for (size_t at = 0; at < rows.size(); at += row.size()) {
    std::ranges::copy(row, &rows[at]);
  }
}

Linear::Linear(const Operand& weights, bool asymmetric_inputs)
    : outputs_(weights.shape.front()), inputs_(weights.shape.back()) {
  if (weights.type != TensorType::FLOAT32) {
    rounding_ = asymmetric_inputs ? InputQuantization::asymmetric : InputQuantization::symmetric;
  }
  if (weights.rank() == 1) {
    diagonal_ = reals_of(weights);
  } else if (weights.count() > 0) {
    matrix_.emplace(simd::Format{}, simd::Format{}, reals_of(weights).data(), outputs_, inputs_);
  }
}

void Linear::add_product(std::span<const float> rows, std::span<float> sums, Workspace& workspace) const {
  if (matrix_) {
    const std::span<float> products = workspace.take<float>(Workspace::products, sums.size());
    multiply_rows(*matrix_, rounded(rows, workspace).data(), sums.size() / outputs_, products.data(),
                  workspace);
    std::ranges::transform(sums, products, sums.begin(), std::plus());
  } else if (!diagonal_.empty()) {
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] += diagonal_[i % outputs_] * rows[i];
    }
  }
}

std::span<const float> Linear::rounded(std::span<const float> rows, Workspace& workspace) const {
  if (!rounding_) {
    return rows;
  }
  const std::span<float> copy = workspace.take<float>(Workspace::rounded_inputs, rows.size());
  const std::span<int16_t> steps = workspace.take<int16_t>(Workspace::input_steps, inputs_);
  for (size_t at = 0; at < rows.size(); at += inputs_) {
    const float scale = quantize_on_the_fly(rows.subspan(at, inputs_), *rounding_, steps.data());
    std::ranges::transform(steps, &copy[at], [&](int16_t step) { return scale * static_cast<float>(step); });
  }
  return copy;
}

IntegerLinear::IntegerLinear(const Operand& weights, const Operand* bias, Affine input, float output_scale,
                             Rescaling rescaling)
    : outputs_(weights.shape.front()),
      matrix_(packed(weights, bias, input)),
      multiplier_(checked_multiplier(weights.affine().scale * input.scale / output_scale)),
      rescaling_(rescaling) {}

void IntegerLinear::multiply(std::span<const int8_t> rows, std::span<int32_t> results,
                             Workspace& workspace) const {
  multiply_rows(matrix_, rows.data(), results.size() / outputs_, results.data(), workspace);
  std::ranges::transform(results, results.begin(),
                         [&](int32_t sum) { return rescale(sum, multiplier_, rescaling_); });
}

}  // namespace tqlint
