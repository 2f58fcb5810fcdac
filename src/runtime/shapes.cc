#include "runtime/shapes.h"

#include <algorithm>
#include <array>
#include <map>

#include "model/entry.h"
#include "runtime/known_values.h"

namespace tqlint {
namespace {

/// Enough for any shape arithmetic, and so little that weights are never touched.
constexpr size_t max_folded_elements = 64;

/// Sizes with many factors, since strides and reshapes ask for multiples.
constexpr std::array stand_in_sizes{2, 64, 960, 20160};

/// How far a tensor's shape can be relied on, best first.
enum class Basis { inferred, open_sizes, stored };

struct Inferred {
  InferredShapes shapes;
  std::map<Place, std::string> open_problems;  ///< The causes of those that only open sizes leave in doubt.
};

/// Walks one subgraph. Where inference stops, as at a custom operator, it goes on from the stored shapes.
class Inference {
 public:
  Inference(const Model& model, int subgraph, Inferred& result)
      : model_(model),
        subgraph_(subgraph),
        graph_(model.subgraphs[subgraph]),
        result_(result.shapes),
        open_problems_(result.open_problems),
        known_(initially_known(graph_)),
        basis_(graph_.tensors.size(), Basis::inferred) {}

  void run(bool is_entry) {
    for (const int input : graph_.inputs) {
      if (is_entry) {
        feed(input);
      } else {
        fall_back(input);
      }
    }
    for (int index = 0; index < std::ssize(graph_.operators); ++index) {
      visit({subgraph_, index});
    }
    for (int tensor = 0; tensor < std::ssize(known_); ++tensor) {
      const std::optional<Value>& known = known_[tensor];
      if (known && basis_[tensor] != Basis::stored) {
        result_.shapes[{subgraph_, tensor}] = known->shape;
      }
    }
  }

 private:
  void feed(int input) {
    const Tensor& tensor = graph_.tensors[input];
    const Shape shape = result_.open_size > 0 ? shape_with(tensor, result_.open_size) : tensor.shape;
    // An input of unknown rank is stored as a scalar is.
    if (shape.empty() && !tensor.has_rank) {
      basis_[input] = Basis::stored;
    } else if (checked_element_count(shape)) {
      known_[input] = Value{tensor.type, shape};
      basis_[input] = has_open_axis(tensor, 1) ? Basis::open_sizes : Basis::inferred;
    }
  }

  void fall_back(int index) {
    const Tensor& tensor = graph_.tensors[index];
    const bool has_rank = !tensor.shape.empty() || tensor.has_rank;
    known_[index].reset();
    basis_[index] = Basis::stored;
    if (has_rank && !has_open_axis(tensor, 0) && checked_element_count(tensor.shape)) {
      known_[index] = Value{tensor.type, tensor.shape};
    }
  }

  void visit(Place place) {
    const Operator& op = model_.op(place);
    Basis basis = Basis::inferred;
    for (const int input : op.inputs) {
      basis = input == absent ? basis : std::max(basis, basis_[input]);
    }
    const bool inferred = infer(place, basis);
    for (const int output : op.outputs) {
      basis_[output] = basis;
      if (!inferred) {
        fall_back(output);
      }
    }
  }

  bool infer(Place place, Basis basis) {
    try {
      const std::optional<Node> node = infer_output_shapes(model_, place, litert_reference_rounding, known_);
      if (node) {
        fold_if_small(*node);
      }
      return node.has_value();
    } catch (const SizeMismatch& error) {
      result_.problems.push_back({place, error.what(), basis == Basis::inferred});
      if (basis == Basis::open_sizes) {
        open_problems_[place] = error.what();
      }
    } catch (const InvalidOperator& error) {
      result_.problems.push_back({place, error.what(), basis != Basis::stored});
    } catch (const Unsupported&) {
      return false;  // Our limit says nothing about the model.
    }
    return false;
  }

  void fold_if_small(const Node& node) {
    const auto is_small = [](const Operand& operand) { return operand.count() <= max_folded_elements; };
    if (!std::ranges::all_of(node.outputs, is_small) || !can_fold(node)) {
      return;
    }
    try {
      fold(node, known_);
    } catch (const Error&) {
      return;  // The shapes stand, and the elements stay unknown.
    }
  }

  const Model& model_;
  int subgraph_;
  const Subgraph& graph_;
  InferredShapes& result_;
  std::map<Place, std::string>& open_problems_;
  KnownValues known_;
  std::vector<Basis> basis_;
};

Inferred infer_at(const Model& model, const std::vector<Entry>& entries, int open_size) {
  Inferred result{{.shapes = PerTensor<std::optional<Shape>>(model), .open_size = open_size}};
  for (int subgraph = 0; subgraph < std::ssize(model.subgraphs); ++subgraph) {
    const bool is_entry = std::ranges::find(entries, subgraph, &Entry::subgraph) != entries.end();
    Inference(model, subgraph, result).run(is_entry);
  }
  return result;
}

}  // namespace

bool suits_stored_shapes(const Model& model, Place op) {
  const Subgraph& graph = model.subgraphs[op.subgraph];
  KnownValues known = initially_known(graph);
  for (const int input : model.op(op).inputs) {
    if (input != absent && !known[input] && checked_element_count(graph.tensors[input].shape)) {
      known[input] = Value{graph.tensors[input].type, graph.tensors[input].shape};
    }
  }
  try {
    return infer_output_shapes(model, op, litert_reference_rounding, known).has_value();
  } catch (const Error&) {
    return false;
  }
}

bool is_open(const Tensor& tensor, size_t axis) {
  return axis < tensor.shape_signature.size() && tensor.shape_signature[axis] < 0;
}

bool has_open_axis(const Tensor& tensor, size_t first_axis) {
  for (size_t axis = first_axis; axis < tensor.shape.size(); ++axis) {
    if (is_open(tensor, axis)) {
      return true;
    }
  }
  return false;
}

Shape shape_with(const Tensor& tensor, int size) {
  Shape shape = tensor.shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = is_open(tensor, axis) ? size : shape[axis];
  }
  return shape;
}

InferredShapes infer_shapes(const Model& model) {
  const std::vector<Entry> entries = entries_of(model);
  auto [best, at_every_size] = infer_at(model, entries, 0);
  for (const int size : stand_in_sizes) {
    if (best.problems.empty()) {
      break;
    }
    Inferred tried = infer_at(model, entries, size);
    std::erase_if(at_every_size,
                  [&](const auto& problem) { return tried.open_problems[problem.first] != problem.second; });
    // The better size is the one that gets further before its first problem.
    const std::vector<ShapeProblem>& problems = tried.shapes.problems;
    if (problems.empty() || problems.front().op > best.problems.front().op) {
      best = std::move(tried.shapes);
    }
  }
  // A cause quotes the sizes that do not fit, so one that never changes is not about the open ones.
  for (ShapeProblem& problem : best.problems) {
    problem.is_certain |= at_every_size.contains(problem.op);
  }
  return best;
}

}  // namespace tqlint
