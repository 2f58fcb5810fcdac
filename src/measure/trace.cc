#include "measure/trace.h"

#include <algorithm>

namespace tqlint {

void Trace::clear() {
  for (const Place tensor : recorded_) {
    values_[tensor].clear();
  }
  recorded_.clear();
  memory_.release_all();
}

void Trace::on_tensor(Place tensor, const Value& value) {
  if (element_size(value.type) == 0) {
    return;
  }
  if (values_[tensor].empty()) {
    recorded_.push_back(tensor);
  }
  const Value& copy =
      values_[tensor].emplace_back(Value{value.type, value.shape, memory_.take(value.bytes().size())});
  std::ranges::copy(value.bytes(), copy.data);
}

const Value* Trace::find(Place tensor, size_t occurrence) const {
  const std::vector<Value>& values = values_[tensor];
  return occurrence < values.size() ? &values[occurrence] : nullptr;
}

}  // namespace tqlint
