// Operators that write the diagonals of a batch of matrices.

#include <algorithm>

#include "ops/definition.h"
#include "ops/movement/checks.h"
#include "ops/movement/copy_plan.h"
#include "ops/support/obstacles.h"
#include "ops/support/operands.h"

namespace tqlint::diagonal_ops {
namespace {

StridedView diagonals_of(const Shape& matrices) {
  StridedView view = view_of(matrices);
  const StridedView::Axis columns = view.axes.back();
  view.axes.pop_back();
  StridedView::Axis& rows = view.axes.back();
  rows = {std::min(rows.size, columns.size), rows.stride + columns.stride};
  return view;
}

std::vector<Shape> diag_shapes(const Node& node) {
  Shape shape = node.input(0).shape;
  require(!shape.empty(), "the diagonal is a scalar");
  shape.push_back(shape.back());
  return {shape};
}

Kernel prepare_diag(const Node& node) {
  CopyPlan plan;
  plan.fill_with_zero_bytes(node, view_of(node.output().shape));
  plan.copy(node, 0, view_of(node.input(0).shape), diagonals_of(node.output().shape));
  return plan;
}

std::vector<Shape> set_diag_shapes(const Node& node) {
  const Shape& matrices = node.input(0).shape;
  if (matrices.size() < 2) {
    fail<InvalidOperator>("the input has shape {}, but must have at least 2 dimensions", to_string(matrices));
  }
  Shape diagonals(matrices.begin(), matrices.end() - 1);
  diagonals.back() = std::min(diagonals.back(), matrices.back());
  if (node.input(1).count() != element_count(diagonals)) {
    fail<SizeMismatch>("the diagonal has shape {}, but must have shape {}", to_string(node.input(1).shape),
                       to_string(diagonals));
  }
  return {matrices};
}

Kernel prepare_set_diag(const Node& node) {
  const StridedView whole = view_of(node.output().shape);
  const StridedView diagonals = diagonals_of(node.output().shape);
  CopyPlan plan;
  plan.copy(node, 0, whole, whole);
  plan.copy(node, 1, diagonals.packed(), diagonals);
  return plan;
}

}  // namespace

std::vector<OpDefinition> definitions() {
  return {
      {.code = OpCode::MATRIX_DIAG,
       .shapes = diag_shapes,
       .prepare = prepare_diag,
       .quantization = {.form = IntegerForm::same_scale,
                        .int16 = true,
                        .obstacle = unless_int16,
                        .remark = "The converter quantizes it, but LiteRT's int8 kernel fills with a stored "
                                  "0 instead of the zero point."}},
      {.code = OpCode::MATRIX_SET_DIAG,
       .shapes = set_diag_shapes,
       .prepare = prepare_set_diag,
       .quantization = {.form = IntegerForm::same_scale, .int16 = true}},
  };
}

}  // namespace tqlint::diagonal_ops
