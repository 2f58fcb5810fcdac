#include "rewrite/lstm_cell.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "rewrite/fused_activation.h"
#include "rewrite/graph_view.h"

namespace tqlint {
namespace {

/// A gate sums two products and a bias or two; this is room for every spelling of that.
constexpr int max_sum_depth = 8;

/// sigmoid(`gate`) * `value`.
struct Gated {
  int gate = absent;
  int value = absent;
};

class Matcher {
 public:
  Matcher(const GraphView& body, size_t hidden) : body_(body), cell_{.hidden = hidden} {}

  /// hidden' = sigmoid(o) * tanh(state'), where state' = sigmoid(f) * state + sigmoid(i) * tanh(g).
  std::optional<LstmCell> match() {
    const Subgraph& graph = body_.graph();
    const Gated output = gated(graph.outputs[cell_.hidden]);
    const int next_state = under_tanh(output.value);
    const int sum = plain(next_state, OpCode::ADD);
    cell_.state = std::ranges::find(graph.outputs, next_state) - graph.outputs.begin();
    cell_.units = width_of(graph.inputs[cell_.hidden]);
    if (sum == absent || cell_.state == graph.outputs.size() || cell_.units <= 0) {
      return std::nullopt;
    }
    Gated forget = gated(body_.input(sum, 0));
    Gated input = gated(body_.input(sum, 1));
    if (input.value == graph.inputs[cell_.state]) {
      std::swap(forget, input);
    }
    const std::array sums{input.gate, forget.gate, under_tanh(input.value), output.gate};
    bool fits = forget.value == graph.inputs[cell_.state];
    for (size_t i = 0; i < sums.size() && fits; ++i) {
      LstmCell::Gate& gate = cell_.gates[i];
      fits = width_of(sums[i]) == cell_.units && collect(sums[i], 0, gate, max_sum_depth) &&
             !gate.weights.empty() && !gate.recurrent.empty();
      gate.bias.resize(fits ? cell_.units : 0);
    }
    return fits ? std::optional(cell_) : std::nullopt;
  }

 private:
  int width_of(int tensor) const {
    const bool has_axes = tensor != absent && !body_.graph().tensors[tensor].shape.empty();
    return has_axes ? body_.graph().tensors[tensor].shape.back() : 0;
  }

  /// The tensor's producer, if that is a `code` with no activation fused in.
  int plain(int tensor, OpCode code) const {
    const int op = body_.producer(tensor, {code});
    return op != absent && !has_fused_activation(body_.op(op)) ? op : absent;
  }

  int under_tanh(int tensor) const { return body_.input(body_.producer(tensor, {OpCode::TANH})); }

  Gated gated(int tensor) const {
    const int product = plain(tensor, OpCode::MUL);
    for (const size_t side : {0, 1}) {
      const int sigmoid = body_.producer(body_.input(product, side), {OpCode::LOGISTIC});
      if (sigmoid != absent) {
        return {body_.input(sigmoid), body_.input(product, 1 - side)};
      }
    }
    return {};
  }

  /// Adds to `total` the rows of a constant with `row` elements in each that belong to one gate.
  bool add_rows(int constant, size_t first, size_t row, std::vector<float>& total) const {
    const std::span<const float> values = body_.floats(constant);
    const size_t count = row * cell_.units;
    if (count == 0 || values.size() < (first * row) + count) {
      return false;
    }
    total.resize(count);
    std::ranges::transform(total, values.subspan(first * row, count), total.begin(), std::plus());
    return true;
  }

  /// Whether the tensor is an item of one of the loop's variables, and the only such that the gates read.
  bool accept_step_input(int tensor, int features) {
    const std::vector<int>& variables = body_.graph().inputs;
    const auto sequence = std::ranges::find(variables, body_.input(body_.producer(tensor)));
    if (cell_.step_input == absent && sequence != variables.end()) {
      cell_.step_input = tensor;
      cell_.features = features;
      cell_.sequence = sequence - variables.begin();
    }
    return tensor == cell_.step_input && features == cell_.features;
  }

  bool collect_product(int op, size_t first, LstmCell::Gate& gate) {
    const int data = body_.input(op, 0);
    const int weights = body_.input(op, 1);
    const int bias = body_.input(op, 2);
    const int row = width_of(weights);
    if (data == absent || (bias != absent && !add_rows(bias, first, 1, gate.bias))) {
      return false;
    }
    if (data == body_.graph().inputs[cell_.hidden]) {
      return row == cell_.units && add_rows(weights, first, row, gate.recurrent);
    }
    return accept_step_input(data, row) && add_rows(weights, first, row, gate.weights);
  }

  /// Adds the terms that make up the gate's columns of `tensor`, which start at `first`.
  bool collect(int tensor, size_t first, LstmCell::Gate& gate, int depth) {
    if (const size_t count = body_.floats(tensor).size(); count > 0) {
      return std::cmp_equal(count, width_of(tensor)) && add_rows(tensor, first, 1, gate.bias);
    }
    const int op = body_.producer(tensor);
    if (op == absent || depth == 0 || has_fused_activation(body_.op(op))) {
      return false;
    }
    const auto collect_operand = [&](size_t position) {
      const int operand = body_.input(op, position);
      return width_of(operand) == width_of(tensor) && collect(operand, first, gate, depth - 1);
    };
    const std::vector<int>& parts = body_.op(op).outputs;
    switch (body_.op(op).code) {
      case OpCode::ADD:
        return collect_operand(0) && collect_operand(1);
      case OpCode::RESHAPE:
        return collect_operand(0);
      case OpCode::SPLIT:
        first += (std::ranges::find(parts, tensor) - parts.begin()) * static_cast<size_t>(width_of(tensor));
        return width_of(body_.input(op, 1)) == width_of(tensor) * std::ssize(parts) &&
               collect(body_.input(op, 1), first, gate, depth - 1);
      case OpCode::FULLY_CONNECTED:
        return collect_product(op, first, gate);
      default:
        return false;
    }
  }

  const GraphView& body_;
  LstmCell cell_;
};

}  // namespace

std::optional<LstmCell> match_lstm_cell(const Subgraph& body) {
  if (body.inputs.size() != body.outputs.size()) {
    return std::nullopt;
  }
  const GraphView view(body);
  for (size_t hidden = 0; hidden < body.inputs.size(); ++hidden) {
    if (std::optional<LstmCell> cell = Matcher(view, hidden).match()) {
      return cell;
    }
  }
  return std::nullopt;
}

}  // namespace tqlint
