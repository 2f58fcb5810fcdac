#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "model/model.h"

namespace tqlint {

/// Every buffer in TFLite Micro's arena starts at a multiple of this.
inline constexpr size_t arena_alignment = 16;

constexpr size_t arena_aligned(size_t bytes) {
  return (bytes + arena_alignment - 1) / arena_alignment * arena_alignment;
}

/// By its stored shape, which must be sound. A 4-bit element takes a byte.
size_t arena_bytes_of(const Tensor& tensor);

/// What one of TFLite Micro's reference kernels asks of the arena, beside its operands.
struct KernelMemory {
  size_t kept = 0;              ///< For as long as the interpreter lives.
  std::vector<size_t> scratch;  ///< While it runs.
};

/// Nothing for a custom operator whose needs are not known. One with no kernel is taken to need none.
std::optional<KernelMemory> kernel_memory(const Subgraph& graph, const Operator& op);

}  // namespace tqlint
