// Spells operators that TFLite Micro has no kernel for. Keras 3 selects among integers in every Embedding, to
// count negative ids from the end, and tiles in UpSampling and RepeatVector.
#include <algorithm>

#include "model/options.h"
#include "rewrite/accelerator/steps.h"
#include "rewrite/attempt.h"
#include "rewrite/editor.h"
#include "rewrite/input_shapes.h"
#include "runtime/shapes.h"
#include "target/device_types.h"
#include "target/micro/operators.h"

namespace tqlint {
namespace {

/// Whether the condition and at least one choice have the result's shape. SELECT and SELECT_V2 are then the
/// same.
bool selects_each_element(const Editor& edit, int op) {
  const auto is_like_output = [&](size_t position) {
    return edit.tensor(edit.input(op, position)).shape == edit.tensor(edit.output(op)).shape;
  };
  const std::vector<int>& inputs = edit.op(op).inputs;
  return inputs.size() == 3 && std::ranges::count(inputs, absent) == 0 && edit.output(op) != absent &&
         is_like_output(0) && (is_like_output(1) || is_like_output(2));
}

/// As b + condition * (a - b).
void select_by_arithmetic(Editor& edit, int op) {
  edit.replace(op);
  const int output = edit.output(op);
  const int condition = edit.add_like(output, "condition");
  const int difference = edit.add_like(output, "difference");
  const int change = edit.add_like(output, "change");
  edit.add(OpCode::CAST, {edit.input(op)}, {condition});
  set_options(edit.add(OpCode::SUB, {edit.input(op, 1), edit.input(op, 2)}, {difference}),
              schema::SubOptionsT());
  set_options(edit.add(OpCode::MUL, {condition, difference}, {change}), schema::MulOptionsT());
  set_options(edit.add(OpCode::ADD, {edit.input(op, 2), change}, {output}), schema::AddOptionsT());
}

/// More copies than one CONCATENATION takes are made by doubling.
int add_copies(Editor& edit, int tensor, int axis, size_t count) {
  if (count <= micro_most_joined) {
    return decompose::add_join(edit, std::vector(count, tensor), axis);
  }
  std::vector<int> parts(2, add_copies(edit, tensor, axis, count / 2));
  parts.resize(2 + (count % 2), tensor);
  return decompose::add_join(edit, parts, axis);
}

bool tile_by_joins(Editor& edit, int op) {
  const std::vector<int> copies = edit.ints(edit.input(op, 1)).value_or(std::vector<int>{});
  if (copies.empty() || std::ranges::min(copies) < 1 || !is_fixed(edit.tensor(edit.input(op)))) {
    return false;
  }
  edit.replace(op);
  int tiled = edit.input(op);
  for (int axis = 0; axis < std::ssize(copies); ++axis) {
    tiled = add_copies(edit, tiled, axis, copies[axis]);
  }
  decompose::finish(edit, op, tiled);
  return true;
}

}  // namespace

void replace_tiles(Attempt& attempt) {
  const auto replace = [&](Editor& edit, int op) {
    return edit.op(op).code == OpCode::TILE && suits_stored_shapes(attempt.model, {edit.subgraph(), op}) &&
           tile_by_joins(edit, op);
  };
  if (is_left_to_micro(attempt.options.device, OpCode::TILE)) {
    attempt.fix_each(replace, "TILE operator", "Replaced {} by a CONCATENATION of copies.");
  }
}

void replace_selects(Attempt& attempt) {
  const OpCode code = attempt.rule == "micro-op-missing" ? OpCode::SELECT : OpCode::SELECT_V2;
  if (!is_left_to_micro(attempt.options.device, code)) {
    return;
  }
  const auto selects = [&](const Editor& edit, int op, TensorType type) {
    return edit.op(op).code == code && selects_each_element(edit, op) &&
           edit.tensor(edit.output(op)).type == type;
  };
  const auto replace_for_integers = [&](Editor& edit, int op) {
    if (selects(edit, op, TensorType::INT32)) {
      select_by_arithmetic(edit, op);
    }
    return edit.is_replaced(op);
  };
  const auto replace_for_floats = [&](Editor& edit, int op) {
    if (code == OpCode::SELECT && selects(edit, op, TensorType::FLOAT32)) {
      edit.replace(op);
      edit.add(OpCode::SELECT_V2, edit.op(op).inputs, edit.op(op).outputs);
    }
    return edit.is_replaced(op);
  };
  const std::string noun = name_of(code) + " operator";
  attempt.fix_each(replace_for_integers, noun, "Replaced {} of integers by CAST, SUB, MUL and ADD.");
  attempt.fix_each(replace_for_floats, noun, "Replaced {} by SELECT_V2.");
}

}  // namespace tqlint
