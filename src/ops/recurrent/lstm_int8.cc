// The int8 LSTM. Gates are summed in 16 bits with 3 integer bits, and leave their activation with none.

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "ops/math/fixed_point.h"
#include "ops/math/quantized.h"
#include "ops/recurrent/fixed_point.h"
#include "ops/recurrent/linear.h"
#include "ops/recurrent/lstm_operands.h"
#include "ops/support/checked_multiplier.h"
#include "ops/support/operands.h"

namespace tqlint {
namespace {

using Shorts = std::span<int16_t>;

constexpr int gate_integer_bits = fraction_bits - gate_fraction_bits;

struct LayerNorm {
  std::span<const int16_t> weights;
  std::span<const int32_t> bias;
  Multiplier to_gate;
  int32_t least_variance;  ///< Stands in for a variance that rounds to zero.
};

struct IntegerGate {
  IntegerLinear input;
  IntegerLinear recurrent;
  std::span<const int16_t> peephole;
  Multiplier peephole_multiplier;
  std::optional<LayerNorm> norm;
  const Table16* activation;
};

/// As in LiteRT, the variance is exact only where the number of cells is a power of two, and sums that pass
/// 32 bits wrap.
void normalize_integers(Shorts values, const LayerNorm& norm, Rescaling rescaling) {
  constexpr int64_t one = 1 << norm_fraction_bits;
  const auto count = std::ssize(values);
  int64_t sum = 0;
  int64_t squares = 0;
  for (const int64_t value : values) {
    sum += value;
    squares += value * value;
  }
  const int64_t mean = sum * one / count;
  const auto variance = static_cast<int32_t>((squares * (one * one / count) - mean * mean) / (one * one));
  const Multiplier inverse_deviation =
      fixed_inverse_square_root(variance < 1 ? norm.least_variance : variance);
  for (size_t i = 0; i < values.size(); ++i) {
    const int64_t normal =
        rescale(static_cast<int32_t>(one * values[i] - mean), inverse_deviation, rescaling);
    const int64_t weighted = static_cast<int32_t>(normal * norm.weights[i] + norm.bias[i]);
    const auto rounded = static_cast<int32_t>((weighted + (weighted > 0 ? one : -one) / 2) / one);
    values[i] = saturated<int16_t>(rescale(rounded, norm.to_gate, rescaling));
  }
}

/// The cell state's scale as a power of two.
int cell_exponent(const Operand& cell) {
  const float scale = cell.affine().scale;
  const float exponent = std::log2(scale);
  require(std::abs(exponent - std::round(exponent)) < 1e-3F,
          "the cell state's scale is {}, but must be a power of two", scale);
  const int rounded = static_cast<int>(std::round(exponent));
  require(rounded >= -fraction_bits && rounded <= max_tanh_integer_bits - fraction_bits,
          "the cell state's scale is 2^{}, and the kernel's tanh takes only 2^{} to 2^{}", rounded,
          -fraction_bits, max_tanh_integer_bits - fraction_bits);
  return rounded;
}

/// A clip in stored steps. LiteRT takes no account of a zero point here.
template <class T>
T clip_of(float real, const Operand& clipped) {
  return static_cast<T>(std::min<float>(real / clipped.affine().scale, std::numeric_limits<T>::max()));
}

template <class T>
T clipped(T value, T limit) {
  return limit > 0 ? std::clamp<T>(value, static_cast<T>(-limit), limit) : value;
}

Affine intermediate(const Node& node, size_t position) {
  require(node.intermediates[position].present(), "intermediate {} is missing", position);
  return node.intermediates[position].affine();
}

/// TFLite Micro has no projection, and reads no intermediate.
Affine hidden_affine(const Node& node, const LstmInputs& at) {
  const bool is_state = follows_micro(node) && !node.has_input(at.projection);
  return is_state ? node.input(at.output_state).affine() : intermediate(node, hidden_intermediate);
}

Multiplier hidden_multiplier(const Node& node, Affine hidden) {
  const double factor = std::ldexp(1.0, -2 * fraction_bits) / hidden.scale;
  return checked_multiplier(follows_micro(node) ? factor : static_cast<float>(factor));
}

LayerNorm layer_norm(const Operand& weights, const Operand& bias) {
  const float scale = weights.affine().scale;
  Multiplier to_gate = checked_multiplier(scale);
  to_gate.shift += gate_fraction_bits;
  return {.weights = weights.as<int16_t>(),
          .bias = bias.as<int32_t>(),
          .to_gate = to_gate,
          .least_variance = static_cast<int32_t>(std::clamp(10000 * scale, 1.0F, 1e9F))};
}

IntegerGate integer_gate(const Node& node, const LstmInputs& at, Gate gate, int cell_exponent) {
  const bool has_norm = node.has_input(at.norm[forget_gate]);
  const float sum_scale = has_norm ? intermediate(node, gate).scale : std::ldexp(1.0F, -gate_fraction_bits);
  const Operand& bias = node.input(at.bias[gate]);
  const Rescaling rescaling = node.rounding.other;
  const KernelSet kernels = node.rounding.kernels;
  require<Unsupported>(node.input(at.recurrent[gate]).rank() == 2, "its int8 recurrent weights are diagonal");
  IntegerGate weights{
      .input = {node.input(at.weights[gate]), has_norm ? nullptr : &bias, node.input(0).affine(), sum_scale,
                rescaling},
      .recurrent = {node.input(at.recurrent[gate]), nullptr, node.input(at.output_state).affine(), sum_scale,
                    rescaling},
      .activation = gate == cell_gate ? &tanh_table(gate_integer_bits, kernels) : &logistic_table(kernels)};
  if (node.has_input(at.peephole[gate])) {
    const Operand& peephole = node.input(at.peephole[gate]);
    const double factor = std::ldexp(double{peephole.affine().scale}, cell_exponent) / sum_scale;
    weights.peephole = peephole.as<int16_t>();
    weights.peephole_multiplier = checked_multiplier(static_cast<float>(factor));
  }
  if (has_norm) {
    weights.norm = layer_norm(node.input(at.norm[gate]), bias);
  }
  return weights;
}

class Int8Lstm {
 public:
  Int8Lstm(const Node& node, const Lstm& lstm, LstmSizes sizes)
      : at_(lstm.inputs),
        cells_(sizes.cells),
        outputs_(sizes.outputs),
        walk_(node, lstm.pass, outputs_),
        rescaling_(node.rounding.other),
        is_micro_(follows_micro(node)),
        cell_exponent_(cell_exponent(node.input(at_.cell_state))),
        cell_tanh_(&tanh_table(fraction_bits + cell_exponent_, node.rounding.kernels)),
        cell_clip_(clip_of<int16_t>(lstm.cell_clip, node.input(at_.cell_state))),
        projection_clip_(clip_of<int8_t>(lstm.projection_clip, node.output())),
        hidden_(hidden_affine(node, at_)),
        to_hidden_(hidden_multiplier(node, hidden_)),
        output_(node.input(at_.output_state).affine()) {
    for (const Gate gate : all_gates) {
      if (node.has_input(at_.weights[gate])) {
        gates_[gate] = integer_gate(node, at_, gate, cell_exponent_);
      }
    }
    if (node.has_input(at_.projection)) {
      // On the way to a projection, LiteRT stores the hidden values round the negated zero point.
      hidden_.zero_point = -hidden_.zero_point;
      const Operand* bias = node.has_input(at_.projection_bias) ? &node.input(at_.projection_bias) : nullptr;
      projection_.emplace(node.input(at_.projection), bias, hidden_, output_.scale, rescaling_);
    }
  }

  void run(const Call& call) const {
    Work work{.products = Workspace(call.host),
              .sums = call.scratch<int32_t>(std::max(cells_, outputs_)),
              .hidden = call.scratch<int8_t>(cells_)};
    for (const Gate gate : all_gates) {
      if (const auto& weights = gates_[gate]) {
        work.gates[gate] = call.scratch<int16_t>(cells_);
        work.input_sums[gate] = call.scratch<int32_t>(walk_.rows() * cells_);
        weights->input.multiply(call.in<int8_t>(0), work.input_sums[gate], work.products);
      }
    }
    for (size_t sequence = 0; sequence < walk_.batch(); ++sequence) {
      work.output = state_in<int8_t>(call, at_.output_state).subspan(sequence * outputs_, outputs_);
      work.cell = state_in<int16_t>(call, at_.cell_state).subspan(sequence * cells_, cells_);
      for (size_t step = 0; step < walk_.steps(); ++step) {
        const size_t row = walk_.row(sequence, step);
        for (const Gate gate : {input_gate, forget_gate, cell_gate}) {
          compute_gate(gate, row, work);
        }
        update_cell(work);
        compute_gate(output_gate, row, work);
        update_output(work);
        walk_.write(call, row, work.output);
      }
    }
  }

 private:
  /// One run's memory. The spans of a gate that the cell does not have are empty.
  struct Work {
    Workspace products;
    std::array<std::span<int32_t>, all_gates.size()> input_sums;  ///< For every row of the sequence.
    std::array<Shorts, all_gates.size()> gates;
    std::span<int32_t> sums;
    std::span<int8_t> hidden;
    std::span<int8_t> output;
    Shorts cell;
  };

  void compute_gate(Gate gate, size_t row, Work& work) const {
    const std::optional<IntegerGate>& weights = gates_[gate];
    if (!weights) {
      return;
    }
    const Shorts values = work.gates[gate];
    weights->recurrent.multiply(work.output, work.sums.first(cells_), work.products);
    for (size_t i = 0; i < cells_; ++i) {
      const int64_t from_input = saturated<int16_t>(work.input_sums[gate][row * cells_ + i]);
      values[i] =
          saturated<int16_t>(from_input + (is_micro_ ? saturated<int16_t>(work.sums[i]) : work.sums[i]));
    }
    for (size_t i = 0; i < weights->peephole.size(); ++i) {
      const int64_t seen =
          rescale(weights->peephole[i] * work.cell[i], weights->peephole_multiplier, rescaling_);
      values[i] = saturated<int16_t>(values[i] + seen);
    }
    if (weights->norm) {
      normalize_integers(values, *weights->norm, rescaling_);
    }
    std::ranges::transform(values, values.begin(), std::cref(*weights->activation));
  }

  /// product / 2^bits. TFLite Micro gets there by a multiplier, and so rounds twice.
  int32_t shifted(int32_t product, int bits) const {
    return is_micro_ ? saturated<int16_t>(rescale(product, {1 << 30, 1 - bits}, rescaling_))
                     : rounding_shift_right(product, bits);
  }

  void update_cell(const Work& work) const {
    constexpr int32_t one = std::numeric_limits<int16_t>::max();
    const Shorts input = work.gates[input_gate];
    for (size_t i = 0; i < cells_; ++i) {
      const int32_t forget = work.gates[forget_gate][i];
      const int32_t admitted = (input.empty() ? one - forget : input[i]) * work.gates[cell_gate][i];
      const int32_t kept = shifted(forget * work.cell[i], fraction_bits);
      const int32_t added = shifted(admitted, 2 * fraction_bits + cell_exponent_);
      work.cell[i] = clipped(saturated<int16_t>(kept + added), cell_clip_);
    }
  }

  void update_output(Work& work) const {
    const std::span<int8_t> hidden = projection_ ? work.hidden : work.output;
    for (size_t i = 0; i < cells_; ++i) {
      const int32_t gated = work.gates[output_gate][i] * (*cell_tanh_)(work.cell[i]);
      hidden[i] = saturated<int8_t>(int64_t{rescale(gated, to_hidden_, rescaling_)} + hidden_.zero_point);
    }
    if (projection_) {
      projection_->multiply(hidden, work.sums.first(outputs_), work.products);
      for (size_t i = 0; i < outputs_; ++i) {
        work.output[i] =
            clipped(saturated<int8_t>(int64_t{work.sums[i]} + output_.zero_point), projection_clip_);
      }
    }
  }

  LstmInputs at_;
  size_t cells_;
  size_t outputs_;
  Walk walk_;
  Rescaling rescaling_;
  bool is_micro_;
  int cell_exponent_;
  const Table16* cell_tanh_;
  int16_t cell_clip_;
  int8_t projection_clip_;
  Affine hidden_;
  Multiplier to_hidden_;
  Affine output_;
  std::array<std::optional<IntegerGate>, all_gates.size()> gates_;
  std::optional<IntegerLinear> projection_;
};

void check_types(const Node& node, const LstmInputs& at) {
  require_types(node, at.weights, TensorType::INT8);
  require_types(node, at.recurrent, TensorType::INT8);
  require_types(node, std::array{at.projection, at.output_state}, TensorType::INT8);
  require_types(node, at.peephole, TensorType::INT16);
  require_types(node, at.norm, TensorType::INT16);
  require_types(node, std::array{at.cell_state}, TensorType::INT16);
  require_types(node, at.bias, TensorType::INT32);
  require_types(node, std::array{at.projection_bias}, TensorType::INT32);
  require_type(node.output(), TensorType::INT8, "output");
}

}  // namespace

Kernel prepare_int8_lstm(const Node& node, const Lstm& lstm) {
  constexpr size_t eight_bit_gate_intermediates = 12;
  const size_t intermediates = node.intermediates.size();
  require<Unsupported>(intermediates != eight_bit_gate_intermediates,
                       "its gates are 8-bit (12 intermediates)");
  require(intermediates == lstm_intermediates, "an int8 LSTM needs {} intermediates, but this has {}",
          lstm_intermediates, intermediates);
  check_types(node, lstm.inputs);
  const LstmSizes sizes = check_lstm(node, lstm);

  require<Unsupported>(sizes.cells == sizes.outputs || !node.has_input(lstm.inputs.peephole[forget_gate]),
                       "{}", misplaced_peephole);
  const auto cell = std::make_shared<const Int8Lstm>(node, lstm, sizes);
  return [cell](const Call& call) { cell->run(call); };
}

}  // namespace tqlint
