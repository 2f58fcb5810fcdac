#include "rewrite/specialize/shortcuts.h"

#include <algorithm>

#include "ops/support/fused_activation.h"
#include "ops/table.h"
#include "rewrite/specialize/specialize.h"

namespace tqlint {
namespace {

using Integers = std::vector<int64_t>;

/// The operator's shape rule has passed, but its kernel has not checked its operands.
class Shortcut {
 public:
  Shortcut(StaticGraph& graph, const Operator& op, Setting setting)
      : graph_(graph),
        op_(op),
        setting_(setting),
        data_(op.input(0)),
        from_(graph.tensor(data_).shape),
        to_(graph.tensor(op.outputs.front()).shape),
        type_(graph.tensor(op.outputs.front()).type) {}

  int find() {
    if (graph_.tensor(data_).type != type_) {
      return absent;
    }
    if (is_a(op_, Category::reshape) || op_.code == OpCode::CAST) {
      return graph_.reshape(data_, to_);
    }
    switch (op_.code) {
      case OpCode::ZEROS_LIKE:
        return zeros();
      case OpCode::ADD:
      case OpCode::MUL:
        return setting_ == Setting::in_loop ? arithmetic() : absent;
      case OpCode::TRANSPOSE:
        return transpose();
      case OpCode::GATHER:
        return gather();
      case OpCode::SLICE:
        return slice();
      case OpCode::STRIDED_SLICE:
        return strided_slice();
      case OpCode::DYNAMIC_UPDATE_SLICE:
        return update();
      case OpCode::CONCATENATION:
        return concatenation();
      case OpCode::REVERSE_V2:
        return reverse();
      default:
        return absent;
    }
  }

 private:
  Integers operand(size_t position) const {
    return graph_.integers(op_.input(position)).value_or(Integers{});
  }

  /// Integers are shape arithmetic, which is folded whole.
  bool goes_by_rows() const {
    const bool is_sequence = type_ == TensorType::FLOAT32 || !graph_.tensor(data_).is_constant();
    return graph_.has_rows(data_) || (setting_ == Setting::in_loop && is_sequence && graph_.can_split(data_));
  }

  bool has_whole_rows(const Shape& shape) const {
    return !shape.empty() && std::equal(shape.begin() + 1, shape.end(), from_.begin() + 1, from_.end());
  }

  int zeros() {
    const Value value = make_value(type_, to_);
    return value.count() > 0 ? graph_.add_like(type_, to_, "", Bytes(value.owner, value.bytes())) : absent;
  }

  /// A state starts as zeros, and a quantizer has no scale for a tensor that is never anything else.
  int arithmetic() {
    for (const size_t side : {0, 1}) {
      const int other = op_.input(1 - side);
      if (!graph_.is_zero(op_.input(side)) || has_fused_activation(op_)) {
        continue;
      }
      if (op_.code == OpCode::MUL) {
        return zeros();
      }
      if (element_count(graph_.tensor(other).shape) == element_count(to_)) {
        return graph_.reshape(other, to_);
      }
    }
    return absent;
  }

  /// One that moves only axes of size 1 leaves the elements in their order.
  int transpose() {
    Integers long_axes;
    for (int64_t axis : operand(1)) {
      axis += axis < 0 ? std::ssize(from_) : 0;
      if (from_[axis] != 1) {
        long_axes.push_back(axis);
      }
    }
    return !operand(1).empty() && std::ranges::is_sorted(long_axes) ? graph_.reshape(data_, to_) : absent;
  }

  int gather() {
    const auto& options = options_of<schema::GatherOptionsT>(op_);
    const Integers index = operand(1);
    if (options.axis != 0 || options.batch_dims != 0 || index.size() != 1 || !goes_by_rows()) {
      return absent;
    }
    require<KernelFailure>(index[0] >= 0 && index[0] < from_[0], "it takes item {} of {}", index[0],
                           from_[0]);
    return graph_.reshape(graph_.rows_of(data_)[index[0]], to_);
  }

  /// For a slice with strides of 1, whose first axis may have been dropped.
  int rows_from(int64_t first) {
    if (element_count(to_) == element_count(from_)) {
      return graph_.reshape(data_, to_);
    }
    if (!goes_by_rows()) {
      return absent;
    }
    const bool is_one_row = std::equal(to_.begin(), to_.end(), from_.begin() + 1, from_.end());
    const int64_t count = is_one_row ? 1 : to_.front();
    if ((!is_one_row && !has_whole_rows(to_)) || first < 0 || first + count > from_.front()) {
      return absent;
    }
    const std::vector<int> rows = graph_.rows_of(data_);
    return is_one_row ? rows[first]
                      : graph_.stack({rows.begin() + first, rows.begin() + first + count}, type_, to_);
  }

  int slice() { return operand(1).empty() ? absent : rows_from(operand(1).front()); }

  int strided_slice() {
    const auto& options = options_of<schema::StridedSliceOptionsT>(op_);
    const Integers begin = operand(1);
    const Integers strides = operand(3);
    const bool is_plain = options.ellipsis_mask == 0 && options.new_axis_mask == 0 &&
                          (options.shrink_axis_mask == 0 || options.shrink_axis_mask == 1) &&
                          std::ranges::count(strides, 1) == std::ssize(begin);
    if (!is_plain || begin.empty() || from_.empty()) {
      return absent;
    }
    const int64_t first = begin.front() + (begin.front() < 0 ? from_.front() : 0);
    return rows_from(options.begin_mask % 2 != 0 ? 0 : first);
  }

  int update() {
    const int patch = op_.input(1);
    const Shape patch_shape = graph_.tensor(patch).shape;
    if (operand(2).empty() || !goes_by_rows() || !has_whole_rows(patch_shape) ||
        patch_shape.front() > from_.front() || graph_.tensor(patch).type != type_) {
      return absent;
    }
    const int64_t first = std::clamp<int64_t>(operand(2).front(), 0, from_.front() - patch_shape.front());
    std::vector<int> rows = graph_.rows_of(data_);
    std::ranges::copy(graph_.rows_of(patch), rows.begin() + first);
    return graph_.stack(std::move(rows), type_, to_);
  }

  int concatenation() {
    const int axis = options_of<schema::ConcatenationOptionsT>(op_).axis;
    if ((axis != 0 && axis != -std::ssize(to_)) || has_fused_activation(op_) ||
        !graph_.can_split(op_.outputs.front()) ||
        std::ranges::any_of(op_.inputs, [&](int part) { return graph_.tensor(part).type != type_; }) ||
        std::ranges::none_of(op_.inputs, [&](int part) { return graph_.has_rows(part); })) {
      return absent;
    }
    std::vector<int> rows;
    for (const int part : op_.inputs) {
      std::ranges::copy(graph_.rows_of(part), std::back_inserter(rows));
    }
    return graph_.stack(std::move(rows), type_, to_);
  }

  /// For a layer that goes backwards. TensorFlow 2.19 quantizes REVERSE_V2 wrongly, and accelerators lack it.
  int reverse() {
    if (operand(1).size() != 1 || setting_ == Setting::no_unrolling) {
      return absent;
    }
    const int64_t stored = operand(1).front();
    require(stored >= -std::ssize(from_) && stored < std::ssize(from_), "it has no axis {}", stored);
    const int axis = static_cast<int>(stored < 0 ? stored + std::ssize(from_) : stored);
    const Shape inner(from_.begin() + axis, from_.end());
    if (inner.front() > max_loop_steps || element_count(from_) == 0) {
      return absent;
    }
    if (element_count(inner) != element_count(from_)) {
      const int reversed = graph_.add_like(type_, to_, "");
      graph_.emit(graph_.make_reversal(data_, axis, reversed));
      return reversed;
    }
    std::vector<int> rows = graph_.rows_of(graph_.reshape(data_, inner));
    std::ranges::reverse(rows);
    return graph_.reshape(graph_.stack(std::move(rows), type_, inner), to_);
  }

  StaticGraph& graph_;
  const Operator& op_;
  Setting setting_;
  int data_;
  Shape from_;
  Shape to_;
  TensorType type_;
};

}  // namespace

int shortcut(StaticGraph& graph, const Operator& op, Setting setting) {
  // A variable has a shape whether or not the operator's shape rule has passed.
  const auto is_shaped = [&](int tensor) { return graph.shape(tensor) && !graph.tensor(tensor).is_variable; };
  if (op.outputs.size() != 1 || !is_shaped(op.outputs.front()) || !is_shaped(op.input(0))) {
    return absent;
  }
  return Shortcut(graph, op, setting).find();
}

}  // namespace tqlint
