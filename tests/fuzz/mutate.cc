#include "fuzz/mutate.h"

#include <array>
#include <limits>
#include <memory>
#include <utility>

#include "model/edit.h"
#include "model/extras.h"
#include "model/options.h"

namespace tqlint::fuzz {
namespace {

using Ints = std::numeric_limits<int32_t>;
using Floats = std::numeric_limits<float>;

constexpr std::array odd_integers{0, 1, 1, 2, 3, 4, 5, 17, -1, -2, -5, 65536, Ints::max(), Ints::min()};
constexpr std::array odd_floats{0.0F,
                                1.0F,
                                -1.0F,
                                1e-9F,
                                1e9F,
                                -1e9F,
                                Floats::denorm_min(),
                                Floats::max(),
                                Floats::infinity(),
                                Floats::quiet_NaN()};

class Mutator {
 public:
  Mutator(Subgraph& graph, std::mt19937& random) : graph_(graph), random_(random) {}

  void change_tensor() {
    Tensor& tensor = any_of(graph_.tensors);
    switch (random_() % 8) {
      case 0:
        change_list(tensor.shape, any_of(odd_integers));
        tensor.shape_signature.clear();
        return fit_data(tensor);
      case 1:
        tensor.shape_signature = tensor.shape;
        return change_list(tensor.shape_signature, -1);
      case 2:
        tensor.type = static_cast<TensorType>(random_() % (static_cast<unsigned>(TensorType::MAX) + 1));
        return fit_data(tensor);
      case 3:
        change_list(tensor.quantization.scales, any_of(odd_floats));
        tensor.quantization.zero_points.resize(tensor.quantization.scales.size(), any_of(odd_integers));
        return;
      case 4:
        tensor.is_variable = !tensor.is_variable;
        return;
      case 5:
        return make_sparse(tensor);
      default:
        return change_element(tensor);
    }
  }

  void change_operator() {
    Operator& op = any_of(graph_.operators);
    switch (random_() % 9) {
      case 5:
        return op.outputs.push_back(add_tensor(graph_, {.shape = any_of(graph_.tensors).shape}));
      case 6:
        return hide_shape_of_input(op);
      case 0:
        op.code = static_cast<OpCode>(random_() % (static_cast<unsigned>(OpCode::MAX) + 1));
        return;
      case 1:
        return change_list(op.outputs, any_tensor());
      case 2:
        op.options = nullptr;
        return;
      case 3:
        return append_copy_of(op);
      case 4:
        return write_to_variable(op);
      default:
        return change_list(op.inputs, random_() % 4 == 0 ? absent : any_tensor());
    }
  }

  void change_ports() { change_list(random_() % 2 == 0 ? graph_.inputs : graph_.outputs, any_tensor()); }

  /// Moves an operator into a new subgraph, which it returns, and has both branches of an IF call that.
  Subgraph outline_operator(int new_subgraph) {
    Operator& op = any_of(graph_.operators);
    Subgraph branch;
    Operator moved = op;
    moved.intermediates.clear();
    const int condition = add_tensor(
        graph_, {.type = TensorType::BOOL, .shape = {1}, .data = Bytes::of(std::vector<uint8_t>{1})});
    Operator call{.code = OpCode::IF, .inputs = {condition}, .outputs = op.outputs};
    for (int& input : moved.inputs) {
      if (input == absent) {
        continue;
      }
      const int outer = std::exchange(input, add_tensor(branch, graph_.tensors[input]));
      if (!branch.tensors[input].is_constant() || random_() % 4 == 0) {
        branch.tensors[input].data = {};
        branch.inputs.push_back(input);
        call.inputs.push_back(outer);
      }
    }
    for (int& output : moved.outputs) {
      output = add_tensor(branch, graph_.tensors[output]);
    }
    branch.outputs = moved.outputs;
    branch.operators.push_back(std::move(moved));
    schema::IfOptionsT options;
    options.then_subgraph_index = new_subgraph;
    options.else_subgraph_index = new_subgraph;
    set_options(call, options);
    op = std::move(call);
    return branch;
  }

 private:
  template <class Items>
  auto any_of(Items& items) -> decltype(items[0]) {
    return items[random_() % items.size()];
  }

  int any_tensor() { return static_cast<int>(random_() % graph_.tensors.size()); }

  template <class T>
  void change_list(std::vector<T>& items, T item) {
    const unsigned way = random_() % 4;
    if (items.empty() || way == 0) {
      items.push_back(item);
    } else if (way == 1) {
      items.pop_back();
    } else {
      any_of(items) = item;
    }
  }

  /// The reader refuses a constant whose bytes do not fill its shape.
  static void fit_data(Tensor& tensor) {
    const size_t count = checked_element_count(tensor.shape).value_or(0);
    if (tensor.is_constant() && count < 10'000) {
      std::vector<std::byte> bytes(tensor.data.view().begin(), tensor.data.view().end());
      bytes.resize(count * element_size(tensor.type));
      tensor.data = Bytes::of(std::move(bytes));
    }
  }

  template <class T>
  void set_any_element(Tensor& tensor, T element) {
    std::vector<T> elements(tensor.data.as<T>().begin(), tensor.data.as<T>().end());
    if (!elements.empty()) {
      any_of(elements) = element;
      tensor.data = Bytes::of(std::move(elements));
    }
  }

  void change_element(Tensor& tensor) {
    if (tensor.type == TensorType::FLOAT32) {
      set_any_element(tensor, any_of(odd_floats));
    } else if (tensor.type == TensorType::INT32) {
      set_any_element(tensor, any_of(odd_integers));
    } else if (tensor.type == TensorType::INT64) {
      set_any_element(tensor, int64_t{any_of(odd_integers)} * (random_() % 2 == 0 ? 1 : int64_t{1} << 32U));
    }
  }

  /// Soundly, so that the reader takes it: only the first element is stored, or none.
  void make_sparse(Tensor& tensor) {
    const bool stores_one = tensor.is_constant() && random_() % 2 == 0;
    Sparsity sparsity;
    for (int axis = 0; axis < std::ssize(tensor.shape); ++axis) {
      sparsity.traversal_order.push_back(axis);
      sparsity.levels.push_back({.compressed = true, .segments = {0, stores_one ? 1 : 0}, .indices = {0}});
    }
    tensor.extras = std::make_shared<TensorExtras>(TensorExtras{.sparsity = sparsity});
  }

  /// Only a variable may be written twice, or after it is read.
  void write_to_variable(Operator& op) {
    const int variable = any_tensor();
    graph_.tensors[variable].data = {};
    graph_.tensors[variable].is_variable = true;
    change_list(op.outputs, variable);
  }

  /// Shape inference passes over what follows a custom operator with an open batch.
  void hide_shape_of_input(Operator& op) {
    if (op.input(0) == absent) {
      return;
    }
    const Tensor& input = graph_.tensors[op.input(0)];
    const int hidden = add_tensor(
        graph_, {.type = input.type, .shape = input.shape, .shape_signature = Shape(input.shape.size(), -1)});
    const Operator custom{.code = OpCode::CUSTOM,
                          .custom_code = "Unknown",
                          .inputs = {std::exchange(op.inputs.front(), hidden)},
                          .outputs = {hidden}};
    graph_.operators.insert(graph_.operators.begin() + (&op - graph_.operators.data()), custom);
  }

  /// The copy reads what the operator wrote, and is a further output.
  void append_copy_of(Operator op) {
    if (op.inputs.empty() || op.outputs.empty()) {
      return;
    }
    any_of(op.inputs) = op.outputs.front();
    for (int& output : op.outputs) {
      output = add_tensor(graph_, graph_.tensors[output]);
    }
    graph_.outputs.push_back(op.outputs.front());
    graph_.operators.push_back(std::move(op));
  }

  Subgraph& graph_;
  std::mt19937& random_;
};

}  // namespace

void mutate(Model& model, std::mt19937& random) {
  Subgraph& graph = model.subgraphs[random() % model.subgraphs.size()];
  if (graph.tensors.empty() || graph.operators.empty()) {
    return;
  }
  Mutator mutator(graph, random);
  const unsigned way = random() % 12;
  if (way < 6) {
    mutator.change_tensor();
  } else if (way < 9) {
    mutator.change_operator();
  } else if (way < 10) {
    model.subgraphs.push_back(mutator.outline_operator(static_cast<int>(model.subgraphs.size())));
  } else if (way < 11) {
    Subgraph unreachable = graph;
    Mutator(unreachable, random).change_operator();
    model.subgraphs.push_back(std::move(unreachable));
  } else {
    mutator.change_ports();
  }
}

}  // namespace tqlint::fuzz
