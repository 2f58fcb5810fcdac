#include "rules/support/size_origin.h"

#include <algorithm>
#include <map>

#include "ops/table.h"

namespace tqlint {
namespace {

bool is_size_type(TensorType type) {
  return type == TensorType::INT32 || type == TensorType::INT64;
}

/// The axis that `reader` picks out of a SHAPE's result, if it picks just one.
std::optional<size_t> picked_axis(const Subgraph& graph, const Operator& reader, size_t rank) {
  const bool picks =
      reader.code == OpCode::STRIDED_SLICE || reader.code == OpCode::SLICE || reader.code == OpCode::GATHER;
  if (!picks || reader.input(1) == absent || reader.outputs.empty() ||
      checked_element_count(graph.tensors[reader.outputs.front()].shape) != 1) {
    return std::nullopt;
  }
  const Tensor& index = graph.tensors[reader.input(1)];
  if (index.type != TensorType::INT32 || index.data.size() != sizeof(int32_t)) {
    return std::nullopt;
  }
  const int64_t axis = index.data.as<int32_t>().front();
  return axis < 0 ? axis + rank : axis;
}

class Tracer {
 public:
  Tracer(const Model& model, const Links& links, int subgraph)
      : graph_(model.subgraphs[subgraph]), links_(links), subgraph_(subgraph) {}

  SizeOrigin from(int size) {
    visit(size, nullptr);
    while (!pending_.empty()) {
      const Operator& op = graph_.operators[pending_.back()];
      pending_.pop_back();
      for (const int input : op.inputs) {
        visit(input, &op);
      }
    }
    return origin_;
  }

 private:
  void visit(int tensor, const Operator* reader) {
    if (tensor == absent || graph_.tensors[tensor].has_fixed_value()) {
      return;
    }
    const int producer = links_.producer[tensor];
    if (producer == absent || makes_sizes_of_values(graph_.operators[producer])) {
      origin_.values = origin_.values.exists() ? origin_.values : Place{subgraph_, tensor};
    } else if (graph_.operators[producer].code == OpCode::SHAPE) {
      read_shape_of(graph_.operators[producer].input(0), reader);
    } else if (graph_.operators[producer].code != OpCode::RANK && seen_.insert(producer).second) {
      pending_.push_back(producer);
    }
  }

  static bool makes_sizes_of_values(const Operator& op) {
    return is_a(op, {Category::suppression, Category::search}) || op.code == OpCode::CUSTOM;
  }

  void read_shape_of(int tensor, const Operator* reader) {
    const size_t rank = tensor == absent ? 0 : graph_.tensors[tensor].shape.size();
    const std::optional<size_t> picked =
        reader == nullptr ? std::nullopt : picked_axis(graph_, *reader, rank);
    for (size_t axis = 0; axis < rank; ++axis) {
      if (picked.value_or(axis) == axis) {
        origin_.read.insert({{subgraph_, tensor}, axis});
      }
    }
  }

  const Subgraph& graph_;
  const Links& links_;
  int subgraph_;
  SizeOrigin origin_;
  std::vector<int> pending_;
  std::set<int> seen_;
};

std::optional<int> size_in(const InferredShapes& shapes, Dimension dimension) {
  const std::optional<Shape>& shape = shapes.shapes[dimension.tensor];
  return shape && dimension.axis < shape->size() ? std::optional((*shape)[dimension.axis]) : std::nullopt;
}

/// Inputs that leave the same axis open mostly have to agree on it, so they grow together.
InferredShapes shapes_when_grown(const Imported& stage, std::span<const Dimension> open, size_t axis) {
  constexpr int growth = 64;  // Enough to show through strides and pooling.
  constexpr int largest = 1 << 20;
  Model grown = stage.model;
  for (const Dimension dimension : open) {
    const int size = std::clamp(size_in(stage.shapes, dimension).value_or(1), 1, largest);
    grown.tensor(dimension.tensor).shape[dimension.axis] = size + (dimension.axis == axis ? growth : 0);
  }
  return infer_shapes(grown);
}

}  // namespace

SizeOrigin origin_of_size(const Model& model, const Links& links, Place size) {
  return is_size_type(model.tensor(size).type) ? Tracer(model, links, size.subgraph).from(size.index)
                                               : SizeOrigin();
}

bool computes_size(const Model& model, Place op) {
  const std::vector<int>& outputs = model.op(op).outputs;
  if (outputs.empty() || model.tensor({op.subgraph, outputs.front()}).type != TensorType::INT32) {
    return false;
  }
  const SizeOrigin origin =
      origin_of_size(model, links_of(model.subgraphs[op.subgraph]), {op.subgraph, outputs.front()});
  return !origin.read.empty() && !origin.values.exists();
}

std::vector<Dimension> open_dimensions(const Model& model) {
  std::vector<Dimension> open;
  for (const Port& input : ports_of(model, Side::inputs)) {
    for (size_t axis = 0; axis < model.tensor(input.tensor).shape.size(); ++axis) {
      if (is_open(model.tensor(input.tensor), axis)) {
        open.push_back({input.tensor, axis});
      }
    }
  }
  return open;
}

std::vector<Dimension> open_dimensions_behind(const Imported& stage, const std::set<Dimension>& read) {
  const std::vector<Dimension> open = open_dimensions(stage.model);
  std::map<size_t, InferredShapes> grown;
  std::vector<Dimension> behind;
  for (const Dimension candidate : open) {
    if (!grown.contains(candidate.axis)) {
      grown[candidate.axis] = shapes_when_grown(stage, open, candidate.axis);
    }
    const auto changes = [&](Dimension dimension) {
      return dimension.tensor.subgraph == candidate.tensor.subgraph &&
             size_in(grown[candidate.axis], dimension) != size_in(stage.shapes, dimension);
    };
    if (std::ranges::any_of(read, changes)) {
      behind.push_back(candidate);
    }
  }
  return behind;
}

}  // namespace tqlint
