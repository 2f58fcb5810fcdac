#pragma once

#include <cstddef>
#include <memory>

namespace tqlint::simd {

/// Also the size of the widest vector.
inline constexpr size_t cache_line = 64;

constexpr size_t round_up(size_t size, size_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

/// Memory that starts on a cache line and has no set contents.
class AlignedBytes {
 public:
  AlignedBytes() = default;
  explicit AlignedBytes(size_t size);

  std::byte* data() const { return data_.get(); }
  size_t size() const { return size_; }

  /// Gives the pages back to the system, which freeing them may not. The contents are lost.
  void discard() const;

 private:
  struct Free {
    void operator()(std::byte* data) const;
  };

  std::unique_ptr<std::byte, Free> data_;
  size_t size_ = 0;
};

}  // namespace tqlint::simd
