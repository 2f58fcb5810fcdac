#include "base/parallel.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

namespace tqlint {
namespace {

/// Hands out items, and runs their merges in order as they come back.
class Queue {
 public:
  Queue(const Workers& workers, std::string_view stage, size_t count)
      : workers_(workers), stage_(stage), count_(count) {}

  /// Waits while too many results are held back by an earlier item, which keeps memory flat.
  std::optional<size_t> take() {
    const size_t window = 8 * static_cast<size_t>(std::max(workers_.threads, 1));
    std::unique_lock lock(mutex_);
    advanced_.wait(lock, [&] { return failure_ || taken_ < merged_ + window; });
    if (failure_ || taken_ == count_) {
      return std::nullopt;
    }
    return taken_++;
  }

  void finish(size_t item, Merge merge) {
    const std::scoped_lock lock(mutex_);
    waiting_.emplace(item, std::move(merge));
    try {
      while (!failure_ && waiting_.contains(merged_)) {
        waiting_.extract(merged_).mapped()();
        ++merged_;
        if (workers_.progress) {
          workers_.progress(stage_, merged_, count_);
        }
      }
    } catch (...) {
      failure_ = std::current_exception();
    }
    advanced_.notify_all();
  }

  void rethrow_failure() const {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
  }

 private:
  const Workers& workers_;
  std::string_view stage_;
  size_t count_;
  std::mutex mutex_;
  std::condition_variable advanced_;
  size_t taken_ = 0;
  size_t merged_ = 0;
  std::map<size_t, Merge> waiting_;
  std::exception_ptr failure_;
};

}  // namespace

int available_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) {
    return CPU_COUNT(&cores);
  }
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

void for_each_in_order(const Workers& workers, std::string_view stage, size_t count,
                       const std::function<Merge(int thread, size_t item)>& work) {
  Queue queue(workers, stage, count);
  const auto serve = [&](int thread) {
    while (const std::optional<size_t> item = queue.take()) {
      Merge merge;
      try {
        merge = work(thread, *item);
      } catch (...) {
        // The failure waits its turn, so that the same one is reported at any thread count.
        merge = [failure = std::current_exception()] { std::rethrow_exception(failure); };
      }
      queue.finish(*item, std::move(merge));
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int thread = 1; thread < workers.threads && static_cast<size_t>(thread) < count; ++thread) {
      threads.emplace_back(serve, thread);
    }
    serve(0);
  }
  queue.rethrow_failure();
}

void for_each_item(const Workers& workers, std::string_view stage, size_t count,
                   const std::function<void(int thread, size_t item)>& work) {
  for_each_in_order(workers, stage, count, [&](int thread, size_t item) -> Merge {
    work(thread, item);
    return [] {};
  });
}

}  // namespace tqlint
