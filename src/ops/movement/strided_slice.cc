#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "model/options.h"
#include "ops/definition.h"
#include "ops/movement/checks.h"
#include "ops/movement/copy_plan.h"
#include "ops/support/flex_attributes.h"
#include "ops/support/operands.h"

namespace tqlint::strided_slice_ops {
namespace {

constexpr size_t max_subscripts = 31;  // One for each bit of a mask.

/// What stands between two commas of x[1:5:2, ..., None, 3].
struct Subscript {
  enum class Kind { range, index, new_axis, ellipsis };

  Kind kind;
  int64_t begin;
  int64_t end;
  int64_t step;
  bool open_begin;
  bool open_end;
  bool end_is_length;
};

schema::StridedSliceOptionsT masks_of(const Operator& op) {
  if (op.code != OpCode::CUSTOM) {
    return options_of<schema::StridedSliceOptionsT>(op);
  }
  FlexAttributes attributes = flex_attributes(op);
  return {.begin_mask = attributes["begin_mask"].integer,
          .end_mask = attributes["end_mask"].integer,
          .ellipsis_mask = attributes["ellipsis_mask"].integer,
          .new_axis_mask = attributes["new_axis_mask"].integer,
          .shrink_axis_mask = attributes["shrink_axis_mask"].integer};
}

/// Exporters write "to the end" as the largest int64, which is no less beyond the axis as the largest int.
std::vector<int> positions_in(const Operand& operand, const Shape& shape, std::string_view role) {
  if (operand.type != TensorType::INT64 || !operand.known() || operand.shape != shape) {
    return ints_shaped(operand, shape, role);
  }
  std::vector<int> positions;
  for (const int64_t position : operand.as<int64_t>()) {
    positions.push_back(static_cast<int>(std::clamp<int64_t>(position, INT32_MIN, INT32_MAX)));
  }
  return positions;
}

std::vector<Subscript> subscripts_of(const Node& node) {
  require_rank(node.input(1), 1, "list of starts");
  const std::vector<int> begins = positions_in(node.input(1), node.input(1).shape, "list of starts");
  const std::vector<int> ends = positions_in(node.input(2), node.input(1).shape, "list of ends");
  const std::vector<int> steps = node.input(3).ints();
  require(begins.size() <= max_subscripts, "there are {} subscripts, more than masks can describe",
          begins.size());
  require(steps.size() >= begins.size(), "there are {} starts but {} strides", begins.size(), steps.size());

  const schema::StridedSliceOptionsT options = masks_of(node.op);
  std::vector<Subscript> subscripts;
  for (size_t i = 0; i < begins.size(); ++i) {
    const auto in = [i](int32_t mask) { return ((static_cast<uint32_t>(mask) >> i) & 1U) != 0; };
    auto kind = Subscript::Kind::range;
    if (in(options.ellipsis_mask)) {
      kind = Subscript::Kind::ellipsis;
    } else if (in(options.new_axis_mask)) {
      kind = Subscript::Kind::new_axis;
    } else if (in(options.shrink_axis_mask)) {
      kind = Subscript::Kind::index;
    }
    subscripts.push_back(
        {kind, begins[i], ends[i], steps[i], in(options.begin_mask), in(options.end_mask), options.offset});
  }
  return subscripts;
}

struct Positions {
  int64_t start;
  int64_t count;
};

/// The positions that a range or an index picks along an axis.
Positions positions_of(const Subscript& subscript, int64_t size) {
  require(subscript.step != 0, "a stride is 0");
  const bool forward = subscript.step > 0;
  const int64_t low = forward ? 0 : -1;
  const int64_t high = low + size;
  const auto resolve = [&](int64_t position) {
    return std::clamp(position < 0 ? position + size : position, low, high);
  };

  const int64_t first = forward ? low : high;
  const int64_t start = subscript.open_begin ? first : resolve(subscript.begin);
  if (subscript.kind == Subscript::Kind::index) {
    require<SizeMismatch>(start >= 0 && start < size, "index {} is outside an axis of size {}",
                          subscript.begin, size);
    return {start, 1};
  }
  int64_t stop = forward ? high : low;
  if (!subscript.open_end) {
    stop = subscript.end_is_length ? std::clamp(start + subscript.end, low, high) : resolve(subscript.end);
  }
  const int64_t distance = std::max<int64_t>(forward ? stop - start : start - stop, 0);
  const int64_t step = std::abs(subscript.step);
  return {start, (distance + step - 1) / step};
}

struct Selection {
  StridedView view;
  Shape shape;
};

Selection selection_of(const Node& node) {
  const Shape& input = node.input(0).shape;
  const std::vector<Subscript> subscripts = subscripts_of(node);
  const auto count = [&](Subscript::Kind kind) {
    return std::ranges::count(subscripts, kind, &Subscript::kind);
  };
  require(count(Subscript::Kind::ellipsis) <= 1, "there is more than one ellipsis");
  const ptrdiff_t named = count(Subscript::Kind::range) + count(Subscript::Kind::index);

  Selection selection{.view = view_of(input)};
  size_t axis = 0;
  const auto keep_whole = [&](ptrdiff_t axes) {
    for (; axes > 0 && axis < input.size(); --axes) {
      selection.shape.push_back(input[axis++]);
    }
  };
  for (const Subscript& subscript : subscripts) {
    if (subscript.kind == Subscript::Kind::ellipsis) {
      keep_whole(
          std::max<ptrdiff_t>(std::ssize(input) - named, 1));  // In LiteRT it never stands for no axis.
    } else if (subscript.kind == Subscript::Kind::new_axis) {
      selection.shape.push_back(1);
    } else if (axis < input.size()) {
      const Positions positions = positions_of(subscript, input[axis]);
      selection.view = selection.view.sliced(axis++, positions.start, positions.count, subscript.step);
      if (subscript.kind == Subscript::Kind::range) {
        selection.shape.push_back(static_cast<int>(positions.count));
      }
    }
  }
  keep_whole(std::ssize(input));
  return selection;
}

std::vector<Shape> shapes(const Node& node) {
  return {selection_of(node).shape};
}

Kernel prepare(const Node& node) {
  return copy_of_view(node, selection_of(node).view);
}

int version(const Subgraph& graph, const Operator& op) {
  const auto& options = options_of<schema::StridedSliceOptionsT>(op);
  if (options.offset) {
    return 8;
  }
  if (options.ellipsis_mask != 0 || options.new_axis_mask != 0) {
    return 6;
  }
  if (input_rank(graph, op) > 4) {
    return 4;
  }
  return input_type(graph, op) == TensorType::BOOL ? 3 : version_by_type<2, 1>(graph, op);
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {{.code = OpCode::STRIDED_SLICE,
           .category = Category::slice,
           .shapes = shapes,
           .shape_inputs = {1, 2, 3},
           .prepare = prepare,
           .quantization = {.form = IntegerForm::same_scale, .int16 = true},
           .version = version,
           .axes = AxisOperands::per_axis}};
}

}  // namespace tqlint::strided_slice_ops
