#include "measure/remembering.h"

namespace tqlint {

std::vector<Value> Remembering::answers(const std::vector<int>& outputs, size_t sample,
                                        const std::function<std::vector<Value>()>& run) const {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = answers_.find({outputs, sample}); found != answers_.end()) {
      return found->second;
    }
  }
  std::vector<Value> values = run();
  remember(outputs, sample, values);
  return values;
}

void Remembering::remember(const std::vector<int>& outputs, size_t sample,
                           const std::vector<Value>& answers) const {
  size_t bytes = 0;
  for (const Value& value : answers) {
    bytes += value.bytes().size();
  }
  // Which samples are kept must not depend on which thread came first.
  constexpr size_t most_bytes = size_t{64} << 20U;
  if (bytes * (sample + 1) <= most_bytes) {
    const std::scoped_lock lock(mutex_);
    answers_.emplace(std::pair(outputs, sample), answers);
  }
}

}  // namespace tqlint
