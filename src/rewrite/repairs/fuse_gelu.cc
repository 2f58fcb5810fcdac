// Replaces the tanh form of GELU, spelled out in arithmetic, with the builtin. The cube in it spans so wide a
// range that int8 keeps little of it, even as products.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "base/text.h"
#include "ops/support/fused_activation.h"
#include "rewrite/attempt.h"
#include "rewrite/editor.h"

namespace tqlint {
namespace {

/// Exporters group the terms in many ways, so the formula is told by its values and not by its operators.
constexpr std::array probes{-3.0, -1.5, -0.5, 0.25, 1.0, 2.0, 6.0};
constexpr double tolerance = 2e-5;
constexpr int max_formula_depth = 10;

double tanh_gelu(double x) {
  return 0.5 * x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x))));
}

/// An element of `tensor` where that of `argument` is `x`; NaN unless it follows from that and from scalars.
double value_at(const GraphView& view, int tensor, int argument, double x, int depth) {
  if (tensor == argument) {
    return x;
  }
  if (view.floats(tensor).size() == 1) {
    return view.floats(tensor).front();
  }
  const int op = view.producer(tensor);
  if (op == absent || depth == 0 || has_fused_activation(view.op(op))) {
    return NAN;
  }
  const auto operand = [&](size_t position) {
    return value_at(view, view.input(op, position), argument, x, depth - 1);
  };
  switch (view.op(op).code) {
    case OpCode::ADD:
      return operand(0) + operand(1);
    case OpCode::MUL:
      return operand(0) * operand(1);
    case OpCode::DIV:
      return operand(0) / operand(1);
    case OpCode::POW:
      return std::pow(operand(0), operand(1));
    case OpCode::SQUARE:
      return std::pow(operand(0), 2);
    case OpCode::TANH:
      return std::tanh(operand(0));
    default:
      return NAN;
  }
}

/// The argument is a factor of the last product, or of one of its factors.
std::vector<int> factors_of(const GraphView& view, int product) {
  std::vector<int> factors = view.op(product).inputs;
  for (const int factor : view.op(product).inputs) {
    if (const int inner = view.producer(factor, {OpCode::MUL, OpCode::DIV}); inner != absent) {
      std::ranges::copy(view.op(inner).inputs, std::back_inserter(factors));
    }
  }
  std::erase(factors, absent);
  return factors;
}

bool fuse(Editor& edit, int op) {
  const int result = edit.output(op);
  if (edit.op(op).code != OpCode::MUL || result == absent ||
      edit.tensor(result).type != TensorType::FLOAT32) {
    return false;
  }
  for (const int argument : factors_of(edit, op)) {
    const auto agrees = [&](double x) {
      return std::abs(value_at(edit, result, argument, x, max_formula_depth) - tanh_gelu(x)) < tolerance;
    };
    if (edit.tensor(argument).shape == edit.tensor(result).shape && std::ranges::all_of(probes, agrees)) {
      schema::GeluOptionsT options;
      options.approximate = true;
      edit.replace(op);
      set_options(edit.add(OpCode::GELU, {argument}, {result}), options);
      return true;
    }
  }
  return false;
}

}  // namespace

void fuse_gelu(Attempt& attempt) {
  if (!attempt.options.can_use(OpCode::GELU)) {
    return;
  }
  const std::vector<Place> origins = edit_each_operator(attempt.model, fuse);
  if (!origins.empty()) {
    attempt.fixed(fmt::format("Replaced {} spelled out with TANH by the GELU operator.",
                              counted(origins.size(), "GELU activation")),
                  origins);
  }
}

}  // namespace tqlint
