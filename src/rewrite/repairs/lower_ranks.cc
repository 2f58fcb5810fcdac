// Runs an operator that has too many dimensions for LiteRT on fewer, between reshapes.
#include <algorithm>
#include <set>
#include <utility>

#include "model/options.h"
#include "rewrite/attempt.h"
#include "rewrite/editor.h"
#include "rewrite/input_shapes.h"
#include "rewrite/micro/workarounds.h"
#include "runtime/shapes.h"
#include "target/litert_ranks.h"
#include "target/recent_release.h"

namespace tqlint {
namespace {

/// For each axis, which one it becomes. Neighbours merge if the operator works along both or along neither.
std::vector<int> merged_positions(size_t rank, const std::vector<int>& axes) {
  std::vector<int> positions{0};
  for (int axis = 1; std::cmp_less(axis, rank); ++axis) {
    const bool is_like_last =
        (std::ranges::count(axes, axis) > 0) == (std::ranges::count(axes, axis - 1) > 0);
    positions.push_back(positions.back() + (is_like_last ? 0 : 1));
  }
  return positions;
}

/// An open size is -1, and so is any product with it.
Shape merged_sizes(const Shape& sizes, const std::vector<int>& positions) {
  Shape merged(positions.back() + 1, 1);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    merged[positions[axis]] = std::max(-1, merged[positions[axis]] * sizes[axis]);
  }
  return sizes.empty() ? sizes : merged;
}

const Shape& open_shape_of(const Tensor& tensor) {
  return tensor.shape_signature.empty() ? tensor.shape : tensor.shape_signature;
}

bool drops_axes(const Operation& operation) {
  return definition_of(operation.op()).axes == AxisOperands::reduction;
}

/// The axes along which the operator works. None if it is of another kind.
std::vector<int> working_axes(const Operation& operation) {
  const auto rank = static_cast<int>(operation.data().shape.size());
  switch (operation.code()) {
    case OpCode::FULLY_CONNECTED:
    case OpCode::SOFTMAX:
      return {rank - 1};
    case OpCode::CONCATENATION:
      return {(options_of<schema::ConcatenationOptionsT>(operation.op()).axis + rank) % rank};
    case OpCode::SPLIT:
      return operation.axes(0);
    default:
      return drops_axes(operation) ? operation.axes(1) : std::vector<int>{};
  }
}

bool merge_around(Editor& edit, int op, const std::vector<int>& axes) {
  const Operation operation(edit.graph(), edit.op(op));
  const size_t rank = operation.data().shape.size();
  const std::vector<int> positions = merged_positions(rank, axes);
  const bool reduces = drops_axes(operation);
  const auto can_merge = [&](const Tensor* tensor) {
    return (reduces || tensor->shape.size() == rank) && std::ranges::count(tensor->shape_signature, -1) < 2;
  };
  if (std::cmp_greater_equal(positions.back() + 1, rank) ||
      !std::ranges::all_of(operation.feature_maps(), can_merge)) {
    return false;
  }
  edit.replace(op);
  const auto add_merged = [&](int pattern, int shaped, bool is_reduced) {
    Tensor merged = edit.like(pattern, "merged");
    merged.shape = merged_sizes(edit.tensor(shaped).shape, positions);
    merged.shape_signature = merged_sizes(open_shape_of(edit.tensor(shaped)), positions);
    for (const int axis : is_reduced ? axes : std::vector<int>{}) {
      merged.shape[positions[axis]] = merged.shape_signature[positions[axis]] = 1;
    }
    if (merged.shape_signature == merged.shape) {
      merged.shape_signature.clear();
    }
    return edit.add_tensor(std::move(merged));
  };
  const auto add_reshape_to = [&](int from, int to) {
    edit.add(OpCode::RESHAPE, {from, edit.add_ints(open_shape_of(edit.tensor(to)), "shape")}, {to});
  };
  Operator narrow = operation.op();
  for (int& input : narrow.inputs) {
    if (input != absent && edit.tensor(input).shape.size() == rank) {
      const int merged = add_merged(input, input, false);
      add_reshape_to(std::exchange(input, merged), merged);
    }
  }
  for (int& output : narrow.outputs) {
    output = add_merged(output, reduces ? edit.input(op) : output, reduces);
  }
  std::set<int> new_axes;
  std::ranges::transform(axes, std::inserter(new_axes, new_axes.end()),
                         [&](int axis) { return positions[axis]; });
  if (reduces || narrow.code == OpCode::SPLIT) {
    narrow.inputs[reduces ? 1 : 0] = edit.add_ints({new_axes.begin(), new_axes.end()}, "axes");
  }
  if (reduces) {
    set_options(narrow, schema::ReducerOptionsT{.keep_dims = true});
  } else if (narrow.code == OpCode::CONCATENATION) {
    auto options = options_of<schema::ConcatenationOptionsT>(narrow);
    options.axis = *new_axes.begin();
    set_options(narrow, options);
  }
  const std::vector<int> results = edit.add(std::move(narrow)).outputs;
  for (size_t index = 0; index < results.size(); ++index) {
    add_reshape_to(results[index], operation.op().outputs[index]);
  }
  return true;
}

/// A dense layer that does not keep its input's dimensions reads it as rows anyway.
bool read_as_rows(Editor& edit, int op) {
  edit.replace(op);
  const int width = edit.tensor(edit.input(op, 1)).shape.back();
  Tensor rows = edit.like(edit.output(op), "rows");
  rows.shape.back() = width;
  rows.shape_signature = is_fixed(rows) ? Shape{} : Shape{-1, width};
  Operator layer = edit.op(op);
  layer.inputs.front() = edit.add_tensor(std::move(rows));
  edit.add(OpCode::RESHAPE, {edit.input(op), edit.add_ints({-1, width}, "shape")}, {layer.inputs.front()});
  edit.add(std::move(layer));
  return true;
}

bool lower_rank(Editor& edit, int op) {
  using enum OpCode;
  const Operation operation(edit.graph(), edit.op(op));
  if (const OpCode code = operation.code();
      code == PAD || code == PADV2 || code == TRANSPOSE || code == BATCH_MATMUL) {
    return std::ranges::all_of(operation.feature_maps(),
                               [](const Tensor* tensor) { return is_fixed(*tensor); }) &&
           workaround::merged_axes(edit, op);
  }
  if (operation.code() == FULLY_CONNECTED && operation.output().shape.size() == 2 &&
      operation.input(1).shape.size() == 2) {
    return read_as_rows(edit, op);
  }
  const std::vector<int> axes = operation.data().shape.empty() ? std::vector<int>{} : working_axes(operation);
  return !axes.empty() && merge_around(edit, op, axes);
}

}  // namespace

void lower_ranks(Attempt& attempt) {
  std::vector<Place> beyond = operator_places(attempt.model);
  std::erase_if(beyond, [&](Place place) {
    return !broken_rank_limit({attempt.model, place}, recent_release) ||
           !suits_stored_shapes(attempt.model, place);
  });
  const auto change = [&](Editor& edit, int op) {
    return std::ranges::count(beyond, Place{edit.subgraph(), op}) > 0 && lower_rank(edit, op);
  };
  attempt.fix_each(change, "operator", "Merged the axes of {} by a RESHAPE.");
}

}  // namespace tqlint
