#include "ops/weighted/shared_packing.h"

#include <algorithm>
#include <numeric>

#include "base/memory.h"

namespace tqlint {

SharedPacking::~SharedPacking() {
  // The allocator would keep these pages, and might lay the next model's weights beside them. Those of small
  // layers are not worth mapping again.
  constexpr size_t least_bytes = size_t{2} << 20U;
  if (packed_.size() >= least_bytes) {
    packed_.discard();
  }
}

const std::byte* SharedPacking::get(size_t bytes, const Pack& pack) {
  constexpr size_t share_bytes = size_t{128} * 1024;
  constexpr size_t most_shares = 8;
  const size_t shares = std::clamp<size_t>(bytes / share_bytes, 1, most_shares);

  if (done_ == shares) {
    return packed_.data();
  }
  std::unique_lock lock(mutex_);
  if (!is_started_) {
    if (packed_.data() == nullptr) {
      reserve(bytes);
    } else {
      announce_allocation(bytes);  // Only now do its pages count.
    }
    waiting_.resize(shares);
    std::iota(waiting_.begin(), waiting_.end(), 0);
    is_started_ = true;
  }
  while (true) {
    share_ended_.wait(lock, [&] { return done_ == shares || !waiting_.empty(); });
    if (done_ == shares) {
      return packed_.data();
    }
    const size_t share = waiting_.back();
    waiting_.pop_back();
    lock.unlock();
    try {
      pack(packed_.data(), {share, shares});
    } catch (...) {
      // Memory ran out. The others must not wait for this share forever.
      lock.lock();
      waiting_.push_back(share);
      share_ended_.notify_all();
      throw;
    }
    lock.lock();
    ++done_;
    share_ended_.notify_all();
  }
}

}  // namespace tqlint
