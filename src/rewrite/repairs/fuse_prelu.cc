// Replaces `x > 0 ? x : alpha * x`, as ONNX importers spell it, with PRELU or LEAKY_RELU.
#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "ops/support/fused_activation.h"
#include "rewrite/attempt.h"
#include "rewrite/editor.h"

namespace tqlint {
namespace {

constexpr size_t max_prelu_rank = 4;

struct Rectifier {
  int data = absent;
  int slopes = absent;
};

Rectifier match(const GraphView& view, int select) {
  const int test = view.producer(view.input(select),
                                 {OpCode::GREATER, OpCode::GREATER_EQUAL, OpCode::LESS, OpCode::LESS_EQUAL});
  const bool zero_is_first = view.uniform(view.input(test, 0)) == 0.0F;
  if (test == absent || (!zero_is_first && view.uniform(view.input(test, 1)) != 0.0F)) {
    return {};
  }
  const int data = view.input(test, zero_is_first ? 1 : 0);
  const OpCode code = view.op(test).code;
  const bool tests_positive = (code == OpCode::GREATER || code == OpCode::GREATER_EQUAL) != zero_is_first;
  const int product = view.producer(view.input(select, tests_positive ? 2 : 1), {OpCode::MUL});
  if (view.input(select, tests_positive ? 1 : 2) != data || product == absent ||
      has_fused_activation(view.op(product))) {
    return {};
  }
  const size_t side = view.input(product, 0) == data ? 0 : 1;
  const int slopes = view.input(product, 1 - side);
  return view.input(product, side) == data && !view.floats(slopes).empty() ? Rectifier{data, slopes}
                                                                           : Rectifier{};
}

bool fuse_selection(Editor& edit, int op) {
  const OpCode code = edit.op(op).code;
  const auto [data, slopes] =
      code == OpCode::SELECT || code == OpCode::SELECT_V2 ? match(edit, op) : Rectifier{};
  const int result = edit.output(op);
  if (data == absent || result == absent || edit.tensor(data).shape != edit.tensor(result).shape) {
    return false;
  }
  if (const std::optional<float> slope = edit.uniform(slopes)) {
    schema::LeakyReluOptionsT options;
    options.alpha = *slope;
    edit.replace(op);
    set_options(edit.add(OpCode::LEAKY_RELU, {data}, {result}), options);
    return true;
  }
  const size_t rank = edit.tensor(data).shape.size();
  if (rank > max_prelu_rank) {
    return false;
  }
  // The converter leaves the batch axis off the slopes, and accelerators expect that.
  Shape shape = edit.tensor(slopes).shape;
  if (shape.size() == rank && shape.front() == 1) {
    shape.erase(shape.begin());
  }
  edit.replace(op);
  edit.add(OpCode::PRELU,
           {data, edit.add_constant(TensorType::FLOAT32, shape, edit.tensor(slopes).data, "slopes")},
           {result});
  return true;
}

}  // namespace

void fuse_prelu(Attempt& attempt) {
  if (!attempt.options.can_use(OpCode::PRELU)) {
    return;
  }
  const std::vector<Place> origins = edit_each_operator(attempt.model, fuse_selection);
  if (!origins.empty()) {
    attempt.fixed(fmt::format("Replaced {} spelled with a comparison and SELECT by PRELU or LEAKY_RELU.",
                              counted(origins.size(), "leaky activation")),
                  origins);
  }
}

}  // namespace tqlint
