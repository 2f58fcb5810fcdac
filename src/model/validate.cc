#include "model/validate.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "model/constants.h"
#include "model/extras.h"
#include "model/links.h"

namespace tqlint {
namespace {

// The checks throw a message without a subject, such as "has no name", and `naming` puts the subject in
// front.
template <class Check, class Subject>
void naming(const Subject& subject, const Check& check) {
  try {
    check();
  } catch (const Error& error) {
    fail("damaged: {} {}", subject(), error.what());
  }
}

std::string tensor_label(const Subgraph& graph, int index) {
  return fmt::format("tensor {} ('{}')", index, printable(graph.tensors[index].name));
}

std::string of_subgraph(int subgraph) {
  return subgraph == 0 ? "" : fmt::format(" of subgraph {}", subgraph);
}

/// A sparse constant that is all zeros has no bytes.
bool is_stored(const Tensor& tensor) {
  return tensor.is_constant() || sparsity_of(tensor) != nullptr;
}

void check_index(int index, size_t count, std::string_view noun) {
  if (index < 0 || std::cmp_greater_equal(index, count)) {
    fail("refers to {} {} among only {}", noun, index, count);
  }
}

void check_tensor_index(int index, const Subgraph& graph) {
  check_index(index, graph.tensors.size(), "tensor");
}

void check_axis(int axis, const Shape& shape) {
  // A shape without dimensions may be of unknown rank.
  if (axis < 0 || (!shape.empty() && axis >= std::ssize(shape))) {
    fail("is quantized along axis {} of the shape {}", axis, to_string(shape));
  }
}

void check_quantization(const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  const size_t count = quantization.scales.size();
  if (count == 0) {
    return;
  }
  if (quantization.zero_points.size() != count) {
    fail("has {} but {}", counted(count, "scale"), counted(quantization.zero_points.size(), "zero point"));
  }
  // Early converters gave a depthwise bias the axis of its weights. TFLite Micro runs such files.
  const int axis = tensor.shape.size() == 1 ? std::min(quantization.axis, 0) : quantization.axis;
  check_axis(axis, tensor.shape);
  if (count > 1 && (tensor.shape.empty() || std::cmp_not_equal(count, tensor.shape[axis]))) {
    fail("has {} for axis {} of the shape {}", counted(count, "scale"), quantization.axis,
         to_string(tensor.shape));
  }
}

void check_tensor(const Tensor& tensor, const Subgraph& graph) {
  if (std::ssize(tensor.shape) > max_tensor_rank) {
    fail("has {} dimensions, above the rank limit of {}", tensor.shape.size(), max_tensor_rank);
  }
  if (is_stored(tensor) && tensor.is_variable) {
    fail("is both a constant and a variable");
  }
  if (is_stored(tensor)) {
    check_constant(tensor);
  }
  check_quantization(tensor);
  if (const TensorScales* scales = tensor_scales_of(tensor)) {
    check_tensor_index(scales->scales, graph);
    if (scales->zero_points != absent) {
      check_tensor_index(scales->zero_points, graph);
    }
    for (const int axis : scales->axes) {
      check_axis(axis, tensor.shape);
    }
  }
}

/// Follows a subgraph in execution order.
class Dataflow {
 public:
  explicit Dataflow(const Subgraph& graph) : graph_(graph), states_(graph.tensors.size(), State::untouched) {}

  void read(int index) {
    check_tensor_index(index, graph_);
    states_[index] = std::max(states_[index], State::read);
  }

  void feed(int index) {
    check_tensor_index(index, graph_);
    states_[index] = State::written;
  }

  void write(int index) {
    check_tensor_index(index, graph_);
    const Tensor& tensor = graph_.tensors[index];
    if (is_stored(tensor)) {
      fail("writes to the constant {}", tensor_label(graph_, index));
    }
    if (!tensor.is_variable && states_[index] != State::untouched) {
      fail("writes {}, which {}", tensor_label(graph_, index),
           states_[index] == State::read ? "is read before that" : "has a value already");
    }
    states_[index] = State::written;
  }

 private:
  enum class State : uint8_t { untouched, read, written };

  const Subgraph& graph_;
  std::vector<State> states_;
};

void check_operator(const Operator& op, const Model& model, const Subgraph& graph, Dataflow& flow) {
  for (const int input : op.inputs) {
    if (input != absent) {
      flow.read(input);
    }
  }
  for (const int output : op.outputs) {
    flow.write(output);
  }
  for (const int intermediate : op.intermediates) {
    check_tensor_index(intermediate, graph);
  }
  for (const int callee : called_subgraphs(op)) {
    check_index(callee, model.subgraphs.size(), "subgraph");
  }
}

void check_subgraph(const Model& model, int subgraph) {
  const Subgraph& graph = model.subgraphs[subgraph];
  for (int index = 0; index < std::ssize(graph.tensors); ++index) {
    naming([&] { return tensor_label(graph, index) + of_subgraph(subgraph); },
           [&] { check_tensor(graph.tensors[index], graph); });
  }
  Dataflow flow(graph);
  naming([&] { return fmt::format("subgraph {}", subgraph); },
         [&] {
           std::ranges::for_each(graph.inputs, [&](int input) { flow.feed(input); });
           std::ranges::for_each(graph.outputs, [&](int output) { check_tensor_index(output, graph); });
         });
  for (int index = 0; index < std::ssize(graph.operators); ++index) {
    const Operator& op = graph.operators[index];
    naming(
        [&] {
          return fmt::format("operator {} ({}){}", index, printable(name_of(op)), of_subgraph(subgraph));
        },
        [&] { check_operator(op, model, graph, flow); });
  }
}

void check_signature(const Signature& signature, const Model& model) {
  check_index(signature.subgraph, model.subgraphs.size(), "subgraph");
  for (const auto* bindings : {&signature.inputs, &signature.outputs}) {
    for (const Signature::Binding& binding : *bindings) {
      check_tensor_index(binding.tensor, model.subgraphs[signature.subgraph]);
    }
  }
}

/// A few bytes can describe a huge sparse constant, which is expanded for each operator that reads it.
void check_sparse_size(const Model& model) {
  constexpr size_t most_elements = size_t{1} << 30U;
  size_t elements = 0;
  for (const Subgraph& graph : model.subgraphs) {
    const auto count = [&](int index) {
      if (index != absent && sparsity_of(graph.tensors[index]) != nullptr) {
        elements += std::min(element_count(graph.tensors[index].shape), most_elements + 1);
      }
    };
    for (const Operator& op : graph.operators) {
      std::ranges::for_each(op.inputs, count);
    }
    std::ranges::for_each(graph.outputs, count);
  }
  if (elements > most_elements) {
    fail("its sparse constants expand past the limit of {}", counted(most_elements, "element"));
  }
}

/// Walks the calls between subgraphs, each subgraph once.
class Calls {
 public:
  explicit Calls(const Model& model) : model_(model), heights_(model.subgraphs.size(), unvisited) {}

  /// The length of the longest chain of calls from `subgraph`, which is itself `depth` calls down.
  int height(int subgraph, int depth) {
    if (heights_[subgraph] == on_the_way) {
      fail("damaged: subgraph {} calls itself", subgraph);
    }
    if (depth + std::max(heights_[subgraph], 1) > max_subgraph_nesting) {
      fail("its subgraphs call each other past the nesting limit of {}", max_subgraph_nesting);
    }
    if (heights_[subgraph] == unvisited) {
      heights_[subgraph] = on_the_way;
      int below = 0;
      for (const Operator& op : model_.subgraphs[subgraph].operators) {
        for (const int callee : called_subgraphs(op)) {
          below = std::max(below, height(callee, depth + 1));
        }
      }
      heights_[subgraph] = below + 1;
    }
    return heights_[subgraph];
  }

 private:
  static constexpr int unvisited = 0;
  static constexpr int on_the_way = -1;

  const Model& model_;
  std::vector<int> heights_;
};

}  // namespace

void validate(const Model& model) {
  if (model.subgraphs.empty()) {
    fail("the model has no subgraph, so there is nothing in it to run");
  }
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    check_subgraph(model, subgraph);
  }
  for (const Signature& signature : model.signatures) {
    naming([&] { return fmt::format("signature '{}'", printable(signature.key)); },
           [&] { check_signature(signature, model); });
  }
  check_sparse_size(model);
  Calls calls(model);
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    calls.height(subgraph, 0);
  }
}

}  // namespace tqlint
