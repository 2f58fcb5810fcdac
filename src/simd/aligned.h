#pragma once

#include <array>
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
  explicit AlignedBytes(size_t size) : lines_(new Line[round_up(size, cache_line) / cache_line]) {}

  std::byte* data() { return reinterpret_cast<std::byte*>(lines_.get()); }
  const std::byte* data() const { return reinterpret_cast<const std::byte*>(lines_.get()); }

 private:
  struct alignas(cache_line) Line {
    std::array<std::byte, cache_line> bytes;
  };

  std::unique_ptr<Line[]> lines_;
};

}  // namespace tqlint::simd
