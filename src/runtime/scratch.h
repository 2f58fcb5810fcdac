#pragma once

#include <cstddef>
#include <vector>

#include "simd/aligned.h"

namespace tqlint {

/// Working memory that is handed out block by block and taken back all at once. Once it has seen the largest
/// requests it allocates no more.
class Scratch {
 public:
  std::byte* take(size_t bytes) {
    if (taken_ == blocks_.size()) {
      blocks_.emplace_back(bytes);
    } else if (blocks_[taken_].size() < bytes) {
      blocks_[taken_] = simd::AlignedBytes(bytes);
    }
    return blocks_[taken_++].data();
  }

  void release_all() { taken_ = 0; }

 private:
  std::vector<simd::AlignedBytes> blocks_;
  size_t taken_ = 0;
};

}  // namespace tqlint
