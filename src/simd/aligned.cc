#include "simd/aligned.h"

#include <cstdint>
#include <new>

#include <sys/mman.h>

#include "base/memory.h"

namespace tqlint::simd {
namespace {

constexpr std::align_val_t alignment{cache_line};

/// Weights and arenas are read through again and again, and with small pages much of that time goes to
/// finding them. This is only advice, so it may fail.
void ask_for_huge_pages([[maybe_unused]] std::byte* data, [[maybe_unused]] size_t size) {
#ifdef MADV_HUGEPAGE
  constexpr size_t huge_page = size_t{2} << 20U;
  const auto address = reinterpret_cast<uintptr_t>(data);
  const size_t skipped = round_up(address, huge_page) - address;
  if (size >= skipped + huge_page) {
    madvise(data + skipped, (size - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
  }
#endif
}

std::byte* allocate(size_t size) {
  announce_allocation(size);
  return static_cast<std::byte*>(::operator new(size, alignment));
}

}  // namespace

AlignedBytes::AlignedBytes(size_t size) : data_(allocate(size)), size_(size) {
  ask_for_huge_pages(data_.get(), size);
}

void AlignedBytes::Free::operator()(std::byte* data) const {
  ::operator delete(data, alignment);
}

}  // namespace tqlint::simd
