#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "simd/aligned.h"
#include "simd/product.h"

namespace tqlint {

/// Constant weights, packed when they are first needed by all the threads that need them then.
class SharedPacking {
 public:
  using Pack = std::function<void(std::byte* packed, simd::Share share)>;

  SharedPacking() = default;
  SharedPacking(const SharedPacking&) = delete;
  SharedPacking& operator=(const SharedPacking&) = delete;
  ~SharedPacking();

  /// Allocates ahead of `get`, and touches nothing. Memory that a thread frees serves only that thread again,
  /// so if whichever ran first allocated it, each would come to hold a share of every model's weights.
  void reserve(size_t bytes) { packed_ = simd::AlignedBytes(bytes); }

  /// Returns once all is packed. `bytes` and `pack` must be the same in every call.
  const std::byte* get(size_t bytes, const Pack& pack);

 private:
  std::mutex mutex_;
  std::condition_variable share_ended_;
  simd::AlignedBytes packed_;
  bool is_started_ = false;
  std::vector<size_t> waiting_;   // The shares that no thread has taken.
  std::atomic<size_t> done_ = 0;  // Read without the lock, so that threads do not queue at a packed layer.
};

}  // namespace tqlint
