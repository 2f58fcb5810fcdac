#include "runtime/arena.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>

#include "ops/table.h"
#include "simd/aligned.h"

namespace tqlint {
namespace {

size_t aligned(size_t bytes) {
  return simd::round_up(bytes, simd::cache_line);
}

/// A first-fit allocator over offsets. Low offsets are used again and again, and so stay in the cache.
class Gaps {
 public:
  size_t take(size_t bytes) {
    // A gap at the end fits anything, since it can grow.
    const auto fits = [&](const auto& gap) { return gap.second >= bytes || gap.first + gap.second == end_; };
    const auto gap = std::ranges::find_if(gaps_, fits);
    size_t offset = end_;
    if (gap != gaps_.end()) {
      offset = gap->first;
      const size_t size = gap->second;
      gaps_.erase(gap);
      if (size > bytes) {
        gaps_.emplace(offset + bytes, size - bytes);
      }
    }
    end_ = std::max(end_, offset + bytes);
    return offset;
  }

  void give_back(size_t offset, size_t bytes) {
    if (const auto following = gaps_.extract(offset + bytes)) {
      bytes += following.mapped();
    }
    const auto after = gaps_.lower_bound(offset);
    if (after != gaps_.begin() && std::prev(after)->first + std::prev(after)->second == offset) {
      std::prev(after)->second += bytes;
    } else {
      gaps_.emplace(offset, bytes);
    }
  }

  size_t end() const { return end_; }

 private:
  std::map<size_t, size_t> gaps_;  // Sizes by offset.
  size_t end_ = 0;
};

/// For each tensor, the one whose memory it lies in: itself, unless it only gives another a new shape.
std::vector<int> owners_of(const Subgraph& graph, std::span<const size_t> bytes) {
  std::vector<int> owners(graph.tensors.size());
  std::iota(owners.begin(), owners.end(), 0);
  for (const Operator& op : graph.operators) {
    if (is_a(op, Category::reshape) && op.input(0) != absent && op.outputs.size() == 1 &&
        bytes[op.input(0)] == bytes[op.outputs.front()]) {
      owners[op.outputs.front()] = owners[op.input(0)];
    }
  }
  return owners;
}

/// For each operator, the owners that nothing needs once it has run.
std::vector<std::vector<int>> last_uses(const Subgraph& graph, std::span<const int> owners,
                                        std::span<const int> kept_until) {
  std::vector<int> last_user(graph.tensors.size(), absent);
  for (int index = 0; const Operator& op : graph.operators) {
    for (const std::vector<int>* tensors : {&op.inputs, &op.outputs}) {
      for (const int tensor : *tensors) {
        if (tensor != absent) {
          last_user[owners[tensor]] = index;
        }
      }
    }
    ++index;
  }
  for (size_t tensor = 0; tensor < kept_until.size(); ++tensor) {
    last_user[owners[tensor]] = std::max(last_user[owners[tensor]], kept_until[tensor]);
  }
  for (const int output : graph.outputs) {
    last_user[owners[output]] = absent;
  }
  std::vector<std::vector<int>> result(graph.operators.size());
  for (size_t tensor = 0; tensor < last_user.size(); ++tensor) {
    if (last_user[tensor] != absent) {
      result[last_user[tensor]].push_back(static_cast<int>(tensor));
    }
  }
  return result;
}

}  // namespace

ArenaLayout lay_out_arena(const Subgraph& graph, std::span<const size_t> bytes,
                          std::span<const int> kept_until) {
  const std::vector<int> owners = owners_of(graph, bytes);
  const std::vector<std::vector<int>> done_after = last_uses(graph, owners, kept_until);
  std::vector<size_t> offsets(graph.tensors.size());
  Gaps gaps;
  for (size_t index = 0; index < graph.operators.size(); ++index) {
    for (const int output : graph.operators[index].outputs) {
      if (bytes[output] > 0) {
        offsets[output] =
            owners[output] == output ? gaps.take(aligned(bytes[output])) : offsets[owners[output]];
      }
    }
    for (const int tensor : done_after[index]) {
      if (bytes[tensor] > 0) {
        gaps.give_back(offsets[tensor], aligned(bytes[tensor]));
      }
    }
  }
  return {std::move(offsets), gaps.end()};
}

}  // namespace tqlint
