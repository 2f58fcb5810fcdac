#include "target/micro/planner.h"

#include <algorithm>
#include <functional>
#include <vector>

namespace tqlint {

size_t planned_bytes(std::span<const Lease> leases) {
  struct Placed {
    Lease lease;
    size_t offset;
  };
  std::vector<Lease> waiting(leases.rbegin(), leases.rend());
  std::ranges::stable_sort(waiting, std::greater{}, &Lease::bytes);

  std::vector<Placed> placed;  // In order of offset.
  size_t end = 0;
  for (const Lease& lease : waiting) {
    size_t offset = 0;
    for (const Placed& other : placed) {
      if (other.offset >= offset + lease.bytes) {
        break;
      }
      if (other.lease.first <= lease.last && lease.first <= other.lease.last) {
        offset = std::max(offset, other.offset + other.lease.bytes);
      }
    }
    placed.insert(std::ranges::upper_bound(placed, offset, {}, &Placed::offset), {lease, offset});
    end = std::max(end, offset + lease.bytes);
  }
  return end;
}

}  // namespace tqlint
