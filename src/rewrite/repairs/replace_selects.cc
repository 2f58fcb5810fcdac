// Spells the selections that TFLite Micro has no kernel for. Keras 3 puts one of integers in every Embedding,
// to count negative ids from the end.
#include <algorithm>

#include "model/options.h"
#include "rewrite/attempt.h"
#include "rewrite/editor.h"
#include "target/device_types.h"

namespace tqlint {
namespace {

/// Where nothing is broadcast, SELECT and SELECT_V2 are the same.
bool has_one_shape(const Editor& edit, int op) {
  const auto is_like_output = [&](int input) {
    return input != absent && edit.tensor(input).shape == edit.tensor(edit.output(op)).shape;
  };
  const std::vector<int>& inputs = edit.op(op).inputs;
  return inputs.size() == 3 && edit.output(op) != absent && std::ranges::all_of(inputs, is_like_output);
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

}  // namespace

void replace_selects(Attempt& attempt) {
  const OpCode code = attempt.rule == "micro-op-missing" ? OpCode::SELECT : OpCode::SELECT_V2;
  if (!is_left_to_micro(attempt.options.device, code)) {
    return;
  }
  const auto selects = [&](const Editor& edit, int op, TensorType type) {
    return edit.op(op).code == code && has_one_shape(edit, op) && edit.tensor(edit.output(op)).type == type;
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
