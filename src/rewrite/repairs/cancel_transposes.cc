// Removes transposes that undo each other, side by side or with operators between them that work in any
// layout.
#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "rewrite/attempt.h"
#include "rewrite/input_shapes.h"
#include "rewrite/relayout.h"
#include "rewrite/tidy.h"

namespace tqlint {
namespace {

/// Operators that work in any layout, joined by their activations.
struct Region {
  std::set<int> operators;
  std::set<int> tensors;
};

Region region_around(const GraphView& view, int first) {
  Region region;
  for (std::vector<int> pending{first}; !pending.empty();) {
    const int op = pending.back();
    pending.pop_back();
    if (op == absent || region.operators.contains(op)) {
      continue;
    }
    for (const int tensor : movable_operands(view, op)) {
      region.operators.insert(op);
      if (region.tensors.insert(tensor).second) {
        pending.push_back(view.producer(tensor));
        std::ranges::copy(view.readers(tensor), std::back_inserter(pending));
      }
    }
  }
  return region;
}

/// The transposes that write or read the region's tensors.
std::set<int> border_of(const GraphView& view, const Region& region) {
  std::set<int> border;
  for (const int tensor : region.tensors) {
    border.insert(view.readers(tensor).begin(), view.readers(tensor).end());
    border.insert(view.producer(tensor));
  }
  std::erase_if(border, [&](int op) { return permutation_of(view, op).empty(); });
  return border;
}

/// What becomes of a region if all its tensors are transposed by one permutation.
class Move {
 public:
  Move(Editor& edit, const Region& region, Permutation permutation)
      : edit_(&edit), region_(&region), permutation_(std::move(permutation)) {}

  /// The transposes that go, less those that come.
  int saving() const {
    int saved = 0;
    for (const int tensor : region_->tensors) {
      saved += static_cast<int>(
          std::ranges::count_if(edit_->readers(tensor), [&](int op) { return is_undone(op); }));
      if (is_inner(tensor)) {
        saved -= is_needed_as_it_is(tensor) ? 1 : 0;
      } else if (source_of(tensor) == absent) {
        --saved;
      } else {
        saved += is_needed_as_it_is(tensor) ? 0 : 1;
      }
    }
    return saved;
  }

  void apply() {
    for (const int op : region_->operators) {
      for (const int input : edit_->op(op).inputs) {
        bring_in(input, op);
      }
      Operator& moved = relayout(*edit_, op, permutation_);
      for (int& input : moved.inputs) {
        input = moved_.contains(input) ? moved_[input] : input;
      }
      for (int& output : moved.outputs) {
        output = write_moved(output);
      }
    }
    for (const auto& [tensor, moved] : moved_) {
      for (const int reader : edit_->readers(tensor)) {
        if (is_undone(reader) && edit_->output(reader) != moved) {
          edit_->bypass(reader, moved);
        }
      }
    }
  }

 private:
  bool is_inner(int tensor) const { return region_->operators.contains(edit_->producer(tensor)); }
  bool is_undone(int reader) const { return permutation_of(*edit_, reader) == permutation_; }

  /// The tensor that is this one in the new layout, if there already is one.
  int source_of(int tensor) const {
    const int producer = edit_->producer(tensor);
    return permutation_of(*edit_, producer) == inverse_of(permutation_) ? edit_->input(producer) : absent;
  }

  bool is_needed_as_it_is(int tensor) const {
    return edit_->is_output(tensor) || std::ranges::any_of(edit_->readers(tensor), [&](int op) {
             return !region_->operators.contains(op) && !is_undone(op);
           });
  }

  Tensor transposed(Tensor tensor) const {
    tensor.shape = permuted(tensor.shape, permutation_);
    if (tensor.shape_signature.size() == permutation_.size()) {
      tensor.shape_signature = permuted(tensor.shape_signature, permutation_);
    }
    return tensor;
  }

  void add_transpose(int from, int to, const Permutation& permutation) {
    edit_->add(OpCode::TRANSPOSE, {from, edit_->add_ints(permutation, "permutation")}, {to});
  }

  void bring_in(int tensor, int reader) {
    if (!region_->tensors.contains(tensor) || moved_.contains(tensor)) {
      return;
    }
    moved_[tensor] = source_of(tensor);
    if (moved_[tensor] == absent) {
      // It goes before the tensor's first reader, since a transpose that it takes over from may be that.
      edit_->before(std::min(reader, edit_->readers(tensor).front()));
      moved_[tensor] = edit_->add_tensor(transposed(edit_->like(tensor, "transposed")));
      add_transpose(tensor, moved_[tensor], permutation_);
    }
  }

  /// A tensor that only the region sees changes in place, and so keeps its name.
  int write_moved(int tensor) {
    if (!is_needed_as_it_is(tensor)) {
      edit_->change_tensor(tensor, transposed(edit_->tensor(tensor)));
      return moved_[tensor] = tensor;
    }
    moved_[tensor] = edit_->add_tensor(transposed(edit_->like(tensor, "transposed")));
    add_transpose(moved_[tensor], tensor, inverse_of(permutation_));
    return moved_[tensor];
  }

  Editor* edit_;
  const Region* region_;
  Permutation permutation_;
  std::map<int, int> moved_;
};

std::optional<Move> best_move(Editor& edit, const Region& region, const std::set<int>& border) {
  std::set<Permutation> candidates;
  for (const int transpose : border) {
    const bool reads = region.tensors.contains(edit.input(transpose));
    if (reads && region.tensors.contains(edit.output(transpose))) {
      return std::nullopt;  // The region mixes two layouts.
    }
    const Permutation permutation = permutation_of(edit, transpose);
    candidates.insert(reads ? permutation : inverse_of(permutation));
  }
  std::optional<Move> best;
  for (const Permutation& permutation : candidates) {
    Move move(edit, region, permutation);
    if (move.saving() > (best ? best->saving() : 0)) {
      best = std::move(move);
    }
  }
  return best;
}

/// Of two regions that share a transpose, the second waits for the next round.
void move_regions(Editor& edit) {
  std::set<int> seen;
  std::set<int> touched;
  for (int op = 0; op < edit.size(); ++op) {
    if (seen.contains(op)) {
      continue;
    }
    const Region region = region_around(edit, op);
    seen.insert(region.operators.begin(), region.operators.end());
    const std::set<int> border = border_of(edit, region);
    if (std::ranges::any_of(border, [&](int transpose) { return touched.contains(transpose); })) {
      continue;
    }
    if (std::optional<Move> move = best_move(edit, region, border)) {
      move->apply();
      touched.insert(border.begin(), border.end());
    }
  }
}

Shape long_sizes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// What a transpose does to the axes that are longer than 1.
Permutation on_long_axes(const Editor& edit, int transpose) {
  const Shape& shape = edit.tensor(edit.input(transpose)).shape;
  Permutation permutation;
  for (const int axis : permutation_of(edit, transpose)) {
    if (shape[axis] != 1) {
      permutation.push_back(axis - static_cast<int>(std::count(shape.begin(), shape.begin() + axis, 1)));
    }
  }
  return permutation;
}

/// Two transposes that undo each other across a reshape which only drops or adds axes of size 1.
void cancel_across_reshape(Editor& edit, int second) {
  const int reshape = edit.producer(edit.input(second), Category::reshape);
  const int first = edit.producer(edit.input(reshape));
  if (permutation_of(edit, first).empty() || !is_fixed(edit.tensor(edit.input(first))) ||
      long_sizes(edit.tensor(edit.output(first)).shape) !=
          long_sizes(edit.tensor(edit.input(second)).shape) ||
      on_long_axes(edit, second) != inverse_of(on_long_axes(edit, first))) {
    return;
  }
  edit.replace(second);
  const int result = edit.output(second);
  edit.add(OpCode::RESHAPE, {edit.input(first), edit.add_ints(edit.tensor(result).shape, "shape")}, {result});
}

void merge_pairs(Editor& edit) {
  for (int second = 0; second < edit.size(); ++second) {
    const Permutation outer = permutation_of(edit, second);
    const int first = edit.producer(edit.input(second));
    if (outer.empty() || edit.is_replaced(first)) {
      continue;
    }
    const Permutation inner = permutation_of(edit, first);
    if (inner.empty()) {
      cancel_across_reshape(edit, second);
    } else if (inner == inverse_of(outer)) {
      edit.bypass(second, edit.input(first));
    } else if (edit.sole_reader(edit.output(first)) == second) {
      Operator& merged = edit.change(second);
      merged.inputs = {edit.input(first), edit.add_ints(permuted(inner, outer), "permutation")};
    }
  }
}

std::vector<Place> transposes_in(const Subgraph& graph) {
  std::vector<Place> origins;
  for (const Operator& op : graph.operators) {
    if (op.code == OpCode::TRANSPOSE) {
      origins.push_back(op.origin);
    }
  }
  return origins;
}

/// Every change lowers the number of transposes, so the rounds come to an end.
void cancel_in(Model& model, int subgraph) {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const auto pass : {merge_pairs, move_regions}) {
      Editor edit(model, subgraph);
      pass(edit);
      if (edit.has_changes()) {
        has_changed = true;
        edit.commit();
        remove_dead_operators(model, subgraph);
      }
    }
  }
}

}  // namespace

void cancel_transposes(Attempt& attempt) {
  for (int subgraph = 0; subgraph < std::ssize(attempt.model.subgraphs); ++subgraph) {
    const std::vector<Place> before = transposes_in(attempt.model.subgraphs[subgraph]);
    if (before.size() < 2) {
      continue;
    }
    cancel_in(attempt.model, subgraph);
    const size_t left = transposes_in(attempt.model.subgraphs[subgraph]).size();
    if (left < before.size()) {
      attempt.fixed(fmt::format("Removed {} of {}, which undid each other.", before.size() - left,
                                counted(before.size(), "transpose")),
                    {});
    }
  }
}

}  // namespace tqlint
