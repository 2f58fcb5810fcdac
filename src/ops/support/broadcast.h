#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "ops/node.h"

namespace tqlint {

/// The shape that two operands broadcast to. Throws SizeMismatch.
Shape broadcast_shape(const Shape& first, const Shape& second);

/// The shape rule of an operator whose one output is the broadcast of all its inputs.
std::vector<Shape> broadcast_inputs(const Node& node);

/// An output cut into equal rows, along each of which every operand either advances by one or stands still.
/// Neighbouring axes are merged wherever they can be, so that the rows are as long as possible.
class BroadcastRows {
 public:
  static constexpr size_t max_operands = 3;
  using Offsets = std::array<size_t, max_operands>;

  /// Each operand's shape must broadcast to `output`.
  BroadcastRows(const Shape& output, std::span<const Shape> operands);

  size_t count() const { return count_; }
  size_t length() const { return length_; }

  /// 1 if the operand advances along a row, 0 if one element serves the whole row.
  size_t step(size_t operand) const { return steps_[operand]; }

  /// Where each operand's elements for a row start. The output's start at row * length().
  Offsets starts(size_t row) const {
    Offsets offsets{};
    for (const Axis& axis : outer_axes_) {
      const size_t position = row % axis.size;
      row /= axis.size;
      for (size_t i = 0; i < max_operands; ++i) {
        offsets[i] += position * axis.strides[i];
      }
    }
    return offsets;
  }

 private:
  struct Axis {
    size_t size = 1;
    Offsets strides{};
  };

  std::vector<Axis> outer_axes_;  // Innermost first.
  size_t count_ = 1;
  size_t length_ = 1;
  Offsets steps_{};
};

}  // namespace tqlint
