// Replaces what makes floats of a mask, and has no int8 form or an infinite result, with a SELECT_V2 of its
// two results. A mask is any tensor that can hold only two values, and those are found by running its
// operators.
#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "base/error.h"
#include "model/edit.h"
#include "rewrite/attempt.h"
#include "rewrite/editor.h"
#include "rewrite/stretch.h"

namespace tqlint {
namespace {

/// The one or two values that a tensor can hold, the one nearer to zero first. Empty if it can hold more.
using Levels = std::vector<float>;

template <class Values>
Levels levels_in(const Values& values) {
  Levels levels;
  for (const auto element : values) {
    const auto value = static_cast<float>(element);
    if (std::ranges::count(levels, value) == 0) {
      levels.push_back(value);
    }
    if (levels.size() > 2 || std::isnan(value)) {
      return {};
    }
  }
  std::ranges::sort(levels, {}, [](float value) { return std::abs(value); });
  return levels;
}

bool has_whole_type(TensorType type) {
  using enum TensorType;
  return type == UINT8 || type == INT8 || type == INT16 || type == INT32 || type == INT64;
}

Levels levels_of(const Value& value) {
  if (value.type == TensorType::FLOAT32) {
    return levels_in(value.as<const float>());
  }
  return has_whole_type(value.type) ? levels_in(integers_of(value)) : Levels{};
}

/// Only the data can tell that an input is a mask.
bool is_fed_masks(const Attempt& attempt, Place tensor) {
  for (const Samples& samples : attempt.samples) {
    const auto port = std::ranges::find(samples.entry.inputs, tensor, &Port::tensor);
    if (port == samples.entry.inputs.end()) {
      continue;
    }
    for (size_t sample = 0; sample < samples.data->size(); ++sample) {
      const Levels levels = levels_of(samples.data->sample(sample)[port - samples.entry.inputs.begin()]);
      if (levels != Levels{0} && levels != Levels{1} && levels != Levels{0, 1}) {
        return false;
      }
    }
    return true;
  }
  return false;
}

/// The levels of each tensor of a subgraph.
class Masks {
 public:
  Masks(const Attempt& attempt, const Editor& edit) : edit_(edit) {
    for (const Tensor& tensor : edit.graph().tensors) {
      const Place place{edit.subgraph(), static_cast<int>(levels_.size())};
      const bool is_mask = tensor.type == TensorType::BOOL || is_fed_masks(attempt, place);
      const bool is_known = tensor.is_constant() && tensor.extras == nullptr;
      levels_.push_back(is_mask ? Levels{0, 1} : is_known ? levels_of(constant_value(tensor)) : Levels{});
    }
    for (int op = 0; op < edit.size(); ++op) {
      if (const int result = edit.output(op); result != absent && levels_[result].empty()) {
        levels_[result] = levels_in(results_of(op));
      }
    }
  }

  Levels of(int tensor) const { return tensor == absent ? Levels{} : levels_[tensor]; }

  /// What the operator makes of each level of its first operand, for each level of its second.
  std::vector<float> results_of(int index) const {
    using enum OpCode;
    const Operator& op = edit_.op(index);
    Levels first = of(op.input(0));
    if (first.empty() || only_moves(op) || op.code == BROADCAST_TO || op.code == TILE || op.code == GATHER) {
      return first;
    }
    if (is_a(op, Category::select) && !of(op.input(1)).empty() && !of(op.input(2)).empty()) {
      Levels either = of(op.input(1));
      std::ranges::copy(of(op.input(2)), std::back_inserter(either));
      return either;
    }
    const bool is_pointwise = op.code == CAST || is_a(op, {Category::arithmetic, Category::elementwise});
    if (!is_pointwise || op.inputs.size() > 2 || (op.inputs.size() == 2 && of(op.input(1)).empty())) {
      return {};
    }
    // It is run in float32, so the results must be ones that its own type holds too.
    const TensorType type = edit_.tensor(op.outputs.front()).type;
    const float most = element_size(type) <= 2 ? INT8_MAX : 1 << 24;
    const float least = type == TensorType::UINT8 ? 0 : -most;
    const auto fits = [&](float value) {
      return type == TensorType::FLOAT32 ||
             (has_whole_type(type) && value == std::floor(value) && value >= least && value <= most);
    };
    std::vector<float> results = run(op, first, of(op.input(1)));
    return std::ranges::all_of(results, fits) ? results : std::vector<float>{};
  }

 private:
  static std::vector<float> run(Operator op, const Levels& first, const Levels& second) try {
    Subgraph graph{.tensors = {Tensor(), Tensor()}, .inputs = {0}, .outputs = {1}};
    op.inputs = graph.inputs;
    op.outputs = graph.outputs;
    if (!second.empty()) {
      op.inputs.push_back(
          add_tensor(graph, {.shape = {static_cast<int>(second.size()), 1}, .data = Bytes::of(second)}));
    }
    graph.operators = {std::move(op)};
    Probe probe({.subgraphs = {std::move(graph)}}, {static_cast<int>(first.size())});
    const std::span<const float> results = probe.run(first).front();
    return {results.begin(), results.end()};
  } catch (const Error&) {
    return {};
  }

  const Editor& edit_;
  std::vector<Levels> levels_;
};

int add_retyped(Editor& edit, int pattern, TensorType type, std::string_view role) {
  Tensor tensor = edit.like(pattern, role);
  tensor.type = type;
  return edit.add_tensor(std::move(tensor));
}

/// Gives `result` the first of two values where the mask is zero, and the second elsewhere.
void add_selection(Editor& edit, int mask, std::span<const float> values, int result) {
  if (const TensorType type = edit.tensor(mask).type; type != TensorType::BOOL && element_size(type) <= 2) {
    // LiteRT would compare these as quantized values.
    mask =
        edit.add(OpCode::CAST, {mask}, {add_retyped(edit, mask, TensorType::INT32, "int32")}).outputs.front();
  }
  if (const TensorType type = edit.tensor(mask).type; type != TensorType::BOOL) {
    const int zero =
        edit.add_constant(type, {}, Bytes::of(std::vector<std::byte>(element_size(type))), "zero");
    mask = edit.add(OpCode::NOT_EQUAL, {mask, zero}, {add_retyped(edit, mask, TensorType::BOOL, "is_set")})
               .outputs.front();
  }
  edit.add(OpCode::SELECT_V2,
           {mask, edit.add_floats({values[1]}, {}, "set"), edit.add_floats({values[0]}, {}, "clear")},
           {result});
}

bool is_set_or_zero(const Levels& levels) {
  return levels.size() == 2 && levels.front() == 0;
}

/// A mask may be summed before it is cast, to count the tokens. The sum is then made in float32.
bool select_for_cast(const Masks& masks, Editor& edit, int cast) {
  const auto is_whole = [&](int tensor) {
    return tensor != absent && has_whole_type(edit.tensor(tensor).type);
  };
  int source = edit.input(cast);
  if (edit.op(cast).code != OpCode::CAST || source == absent ||
      !(is_whole(source) || edit.tensor(source).type == TensorType::BOOL)) {
    return false;
  }
  std::vector<int> steps;
  while (!is_set_or_zero(masks.of(source))) {
    const int step = edit.producer(source, {OpCode::SUM, OpCode::RESHAPE, OpCode::EXPAND_DIMS});
    if (edit.output(step) != source || !is_whole(edit.input(step))) {
      return false;
    }
    steps.push_back(step);
    source = edit.input(step);
  }
  edit.replace(cast);
  const auto in_float = [&](int tensor) {
    return tensor == edit.input(cast) ? edit.output(cast)
                                      : add_retyped(edit, tensor, TensorType::FLOAT32, "count");
  };
  int last = in_float(source);
  add_selection(edit, source, masks.of(source), last);
  for (const int step : std::views::reverse(steps)) {
    Operator copy = edit.op(step);
    copy.inputs[0] = last;
    last = in_float(edit.output(step));
    copy.outputs = {last};
    edit.add(std::move(copy));
  }
  return true;
}

/// As in log(mask). The infinity, which DIV clamps to the largest float, becomes a constant for
/// `shrink_masks`.
bool select_for_infinity(const Masks& masks, Editor& edit, int op) {
  const auto has_infinity = [&](int tensor) {
    return std::ranges::any_of(
        masks.of(tensor), [](float value) { return std::abs(value) >= std::numeric_limits<float>::max(); });
  };
  const std::vector<int>& inputs = edit.op(op).inputs;
  if (!has_infinity(edit.output(op)) || std::ranges::any_of(inputs, has_infinity)) {
    return false;
  }
  const std::vector<float> results = masks.results_of(op);
  const auto mask = std::ranges::find_if(inputs, [&](int input) { return is_set_or_zero(masks.of(input)); });
  if (results.size() != 2 || mask == inputs.end() ||
      edit.tensor(*mask).shape != edit.tensor(edit.output(op)).shape) {
    return false;
  }
  edit.replace(op);
  add_selection(edit, *mask, results, edit.output(op));
  return true;
}

}  // namespace

void select_masks(Attempt& attempt) {
  const bool is_for_casts = attempt.rule == "op-not-quantizable";
  std::optional<Masks> masks;
  const auto select = [&](Editor& edit, int op) {
    if (op == 0) {
      masks.emplace(attempt, edit);
    }
    return edit.output(op) != absent && edit.tensor(edit.output(op)).type == TensorType::FLOAT32 &&
           (is_for_casts ? select_for_cast : select_for_infinity)(masks.value(), edit, op);
  };
  attempt.fix_each(select, is_for_casts ? "CAST" : "infinite function",
                   "Replaced {} of a mask by SELECT_V2, which treats any nonzero value as 1.");
}

}  // namespace tqlint
