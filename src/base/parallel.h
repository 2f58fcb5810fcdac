#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace tqlint {

/// Told how far a stage has come, from one thread at a time. It may throw to stop the work.
using Progress = std::function<void(std::string_view stage, size_t done, size_t total)>;

struct Workers {
  int threads = 1;
  Progress progress;
};

/// The cores that this process may use.
int available_cores();

/// What is left to do with one item's result, such as adding it to a total.
using Merge = std::function<void()>;

/// Runs `work` for each item on the workers' threads, and the merges that it returns one at a time in item
/// order, so that no result depends on the number of threads. `thread` is under `workers.threads` and lets
/// each thread keep state of its own. If items throw, the exception of the first one is rethrown.
void for_each_in_order(const Workers& workers, std::string_view stage, size_t count,
                       const std::function<Merge(int thread, size_t item)>& work);

/// The same for items that leave nothing to merge.
void for_each_item(const Workers& workers, std::string_view stage, size_t count,
                   const std::function<void(int thread, size_t item)>& work);

}  // namespace tqlint
