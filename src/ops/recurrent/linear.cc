#include "ops/recurrent/linear.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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

void round_symmetric(std::span<float> row) {
  const auto [low, high] = std::ranges::minmax(row);
  const float extent = std::max(-low, high);
  if (extent > 0) {
    const float inverse = 127 / extent;
    std::ranges::transform(row, row.begin(),
                           [&](float x) { return std::round(x * inverse) * (extent / 127); });
  }
}

void round_asymmetric(std::span<float> row) {
  const auto [least, most] = std::ranges::minmax(row);
  const double low = std::min(least, 0.0F);
  const double step = (std::max(most, 0.0F) - low) / 255;
  if (step > 0) {
    const auto zero_point = static_cast<float>(std::round(-128 - low / step));
    const auto scale = static_cast<float>(step);
    const float inverse = 1 / scale;
    std::ranges::transform(row, row.begin(), [&](float x) {
      return (std::clamp(std::round(zero_point + x * inverse), -128.0F, 127.0F) - zero_point) * scale;
    });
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

Multiplier checked_multiplier(float factor) {
  require(factor < 0x1p30F, "its scales call for a factor of {}, which 32 bits cannot hold", factor);
  return multiplier_of(factor);
}

Linear::Linear(const Operand& weights, bool asymmetric_inputs)
    : outputs_(weights.shape.front()),
      inputs_(weights.shape.back()),
      is_diagonal_(weights.rank() == 1),
      rounding_(asymmetric_inputs ? Inputs::asymmetric : Inputs::symmetric),
      weights_(reals_of(weights)) {
  if (weights.type == TensorType::FLOAT32) {
    rounding_ = Inputs::exact;
  }
}

void Linear::add_product(std::span<const float> rows, std::span<float> sums) const {
  if (weights_.empty()) {
    return;
  }
  if (rounding_ == Inputs::exact) {
    add_exact_product(rows, sums);
    return;
  }
  std::vector<float> rounded(rows.begin(), rows.end());
  const auto round = rounding_ == Inputs::symmetric ? round_symmetric : round_asymmetric;
  for (size_t at = 0; at < rounded.size(); at += inputs_) {
    round(std::span(rounded).subspan(at, inputs_));
  }
  add_exact_product(rounded, sums);
}

void Linear::add_exact_product(std::span<const float> rows, std::span<float> sums) const {
  for (size_t i = 0; i < sums.size(); ++i) {
    if (is_diagonal_) {
      sums[i] += weights_[i % outputs_] * rows[i];
    } else {
      const std::span<const float> row = rows.subspan(i / outputs_ * inputs_, inputs_);
      sums[i] += std::inner_product(row.begin(), row.end(), &weights_[i % outputs_ * inputs_], 0.0F);
    }
  }
}

IntegerLinear::IntegerLinear(const Operand& weights, const Operand* bias, Affine input, float output_scale,
                             Rescaling rescaling)
    : inputs_(weights.shape.back()),
      weights_(weights.as<int8_t>()),
      offsets_(weights.shape.front()),
      multiplier_(checked_multiplier(weights.affine().scale * input.scale / output_scale)),
      rescaling_(rescaling) {
  for (size_t i = 0; i < offsets_.size(); ++i) {
    const std::span<const int8_t> row = weights_.subspan(i * inputs_, inputs_);
    const int64_t added = std::accumulate(row.begin(), row.end(), int64_t{0}) * input.zero_point;
    offsets_[i] = static_cast<int32_t>((bias != nullptr ? bias->as<int32_t>()[i] : 0) - added);
  }
}

void IntegerLinear::multiply(std::span<const int8_t> rows, std::span<int32_t> results) const {
  for (size_t i = 0; i < results.size(); ++i) {
    const size_t output = i % offsets_.size();
    const std::span<const int8_t> row = rows.subspan(i / offsets_.size() * inputs_, inputs_);
    const int64_t sum = std::inner_product(row.begin(), row.end(), weights_.data() + output * inputs_,
                                           int64_t{offsets_[output]});
    results[i] = rescale(static_cast<int32_t>(sum), multiplier_, rescaling_);
  }
}

}  // namespace tqlint
