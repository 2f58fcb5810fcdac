#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bytes.h"

namespace tqlint {

/// The unsigned field of `size` bytes at `offset` in a header. Bytes beyond the end count as zero.
inline uint64_t little_endian(const Bytes& bytes, size_t offset, size_t size) {
  uint64_t value = 0;
  for (size_t i = 0; i < size && offset + i < bytes.size(); ++i) {
    value |= std::to_integer<uint64_t>(bytes.view()[offset + i]) << (8 * i);
  }
  return value;
}

}  // namespace tqlint
