#pragma once

#include <map>
#include <optional>
#include <vector>

#include "rewrite/specialize/static_graph.h"

namespace tqlint {

/// Follows TensorList operators, so that whatever is read from a list is the tensor that was put in.
class TensorLists {
 public:
  using Items = std::vector<int>;  // `absent` for one that is not set.

  explicit TensorLists(StaticGraph& graph) : graph_(graph) {}

  /// Notes what a list operator does. Returns the tensor that it reads from a list, where that is known; else
  /// `absent`, and the operator is to be added as it is.
  int follow(const Operator& op);

  /// The items of a list, or the rows of a tensor, as one tensor; `absent` if they are not known.
  int as_tensor(int sequence);

  /// Null unless the tensor is a list whose items are known.
  const Items* items_of(int list) const;
  void set_items(int list, Items items) { lists_[list] = std::move(items); }

 private:
  std::optional<size_t> position_in(int tensor) const;
  std::optional<Items> list_after(const Operator& op);
  int stacked(Items items);

  StaticGraph& graph_;
  std::map<int, Items> lists_;
};

}  // namespace tqlint
