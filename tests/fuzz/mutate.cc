#include "fuzz/mutate.h"

#include <array>
#include <limits>

#include "model/edit.h"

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
    switch (random_() % 7) {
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
      default:
        return change_element(tensor);
    }
  }

  void change_operator() {
    Operator& op = any_of(graph_.operators);
    switch (random_() % 6) {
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
      default:
        return change_list(op.inputs, random_() % 4 == 0 ? absent : any_tensor());
    }
  }

  void change_ports() { change_list(random_() % 2 == 0 ? graph_.inputs : graph_.outputs, any_tensor()); }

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
  const unsigned way = random() % 10;
  if (way < 6) {
    mutator.change_tensor();
  } else if (way < 9) {
    mutator.change_operator();
  } else {
    mutator.change_ports();
  }
}

}  // namespace tqlint::fuzz
