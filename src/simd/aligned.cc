#include "simd/aligned.h"

#include <cstdint>
#include <new>

#include <sys/mman.h>

#include "base/memory.h"

namespace tqlint::simd {
namespace {

constexpr std::align_val_t alignment{cache_line};

/// For the whole pages of this size that lie in the memory. It is only advice, so it may fail.
void advise(std::byte* data, size_t size, size_t page, int advice) {
  const auto address = reinterpret_cast<uintptr_t>(data);
  const size_t skipped = round_up(address, page) - address;
  if (size >= skipped + page) {
    madvise(data + skipped, (size - skipped) / page * page, advice);
  }
}

std::byte* allocate(size_t size) {
  announce_allocation(size);
  return static_cast<std::byte*>(::operator new(size, alignment));
}

}  // namespace

AlignedBytes::AlignedBytes(size_t size) : data_(allocate(size)), size_(size) {
#ifdef MADV_HUGEPAGE
  // Weights and arenas are read through again and again, and with small pages much of that time goes to
  // finding them.
  constexpr size_t huge_page = size_t{2} << 20U;
  advise(data(), size, huge_page, MADV_HUGEPAGE);
#endif
}

void AlignedBytes::discard() const {
  constexpr size_t any_page = size_t{64} << 10U;  // A multiple of every size that a small page has.
  advise(data(), size_, any_page, MADV_DONTNEED);
}

void AlignedBytes::Free::operator()(std::byte* data) const {
  ::operator delete(data, alignment);
}

}  // namespace tqlint::simd
