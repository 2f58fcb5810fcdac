#include "measure/trace.h"

#include <algorithm>

namespace tqlint {

Trace::Trace(const Program& program) : values_(program.model()), is_in_arena_(program.model()) {
  const int entry = program.subgraph();
  const std::vector<Operator>& operators = program.model().subgraphs[entry].operators;
  for (size_t index = 0; index < operators.size(); ++index) {
    const bool is_prepared = program.schedule(entry).steps[index].timing == Schedule::Timing::prepared;
    for (const int output : operators[index].outputs) {
      is_in_arena_[{entry, output}] = is_prepared ? 1 : 0;
    }
  }
}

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
  if (is_in_arena_[tensor] != 0) {
    values_[tensor].push_back(value);
    return;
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
