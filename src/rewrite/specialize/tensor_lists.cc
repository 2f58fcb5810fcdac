#include "rewrite/specialize/tensor_lists.h"

#include <algorithm>

#include "rewrite/specialize/specialize.h"

namespace tqlint {
namespace {

bool is(const Operator& op, std::string_view action) {
  return op.custom_code.ends_with(action);
}

}  // namespace

std::optional<size_t> TensorLists::position_in(int tensor) const {
  const std::vector<int64_t> values = graph_.integers(tensor).value_or(std::vector<int64_t>{});
  const bool fits = values.size() == 1 && values[0] >= 0 && values[0] <= max_loop_steps;
  return fits ? std::optional<size_t>(values[0]) : std::nullopt;
}

std::optional<TensorLists::Items> TensorLists::list_after(const Operator& op) {
  if (is(op, "EmptyTensorList")) {
    return Items{};
  }
  if (is(op, "FromTensor")) {
    return graph_.can_split(op.input(0)) ? std::optional(graph_.rows_of(op.input(0))) : std::nullopt;
  }
  const auto before = lists_.find(op.input(0));
  if (is(op, "PushBack") && before != lists_.end()) {
    Items items = before->second;
    items.push_back(op.input(1));
    return items;
  }
  if (!is(op, "Reserve") && (before == lists_.end() || !(is(op, "SetItem") || is(op, "Resize")))) {
    return std::nullopt;
  }
  const std::optional<size_t> position = position_in(op.input(1));
  if (!position) {
    return std::nullopt;
  }
  Items items = is(op, "Reserve") ? Items{} : before->second;
  if (is(op, "SetItem")) {
    items.resize(std::max(items.size(), *position + 1), absent);
    items[*position] = op.input(2);
  } else {
    items.resize(*position, absent);
  }
  return items;
}

/// Items that were never set are zeros.
int TensorLists::stacked(Items items) {
  const auto first = std::ranges::find_if(items, [](int item) { return item != absent; });
  std::optional<Shape> shape = first == items.end() ? std::nullopt : graph_.shape(*first);
  if (!shape) {
    return absent;
  }
  const TensorType type = graph_.tensor(*first).type;
  const Value zeros = make_value(type, *shape);
  for (int& item : items) {
    if (item == absent) {
      item = graph_.add_like(type, *shape, "unset", Bytes(zeros.owner, zeros.bytes()));
    } else if (graph_.shape(item) != shape) {
      return absent;
    }
  }
  shape->insert(shape->begin(), static_cast<int>(items.size()));
  return graph_.stack(std::move(items), type, *shape);
}

int TensorLists::as_tensor(int sequence) {
  const auto list = lists_.find(sequence);
  if (list != lists_.end()) {
    return stacked(list->second);
  }
  return graph_.can_split(sequence) ? sequence : absent;
}

const TensorLists::Items* TensorLists::items_of(int list) const {
  const auto found = lists_.find(list);
  return found == lists_.end() ? nullptr : &found->second;
}

int TensorLists::follow(const Operator& op) {
  if (op.outputs.size() != 1) {
    return absent;
  }
  if (std::optional<Items> items = list_after(op)) {
    lists_[op.outputs.front()] = std::move(*items);
    return absent;
  }
  const auto list = lists_.find(op.input(0));
  if (list == lists_.end()) {
    return absent;
  }
  const Items& items = list->second;
  if (is(op, "Length")) {
    return graph_.reshape(graph_.add_ints({static_cast<int>(items.size())}, ""), {});
  }
  if (is(op, "GetItem")) {
    const size_t position = position_in(op.input(1)).value_or(items.size());
    return position < items.size() ? items[position] : absent;
  }
  return is(op, "Stack") ? stacked(items) : absent;
}

}  // namespace tqlint
