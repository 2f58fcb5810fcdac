#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <vector>

namespace tqlint {

/// A cache line, which also suits every vector load.
inline constexpr size_t memory_alignment = 64;

/// Aligned memory with no set contents.
class Block {
 public:
  Block() = default;
  explicit Block(size_t size)
      : data_(static_cast<std::byte*>(::operator new(size, alignment))), size_(size) {}

  std::byte* data() const { return data_.get(); }
  size_t size() const { return size_; }

 private:
  static constexpr std::align_val_t alignment{memory_alignment};
  struct Free {
    void operator()(std::byte* data) const { ::operator delete(data, alignment); }
  };

  std::unique_ptr<std::byte, Free> data_;
  size_t size_ = 0;
};

/// Working memory that is handed out block by block and taken back all at once. Once it has seen the largest
/// requests it allocates no more.
class Scratch {
 public:
  std::byte* take(size_t bytes) {
    if (taken_ == blocks_.size()) {
      blocks_.emplace_back(bytes);
    } else if (blocks_[taken_].size() < bytes) {
      blocks_[taken_] = Block(bytes);
    }
    return blocks_[taken_++].data();
  }

  void release_all() { taken_ = 0; }

 private:
  std::vector<Block> blocks_;
  size_t taken_ = 0;
};

}  // namespace tqlint
