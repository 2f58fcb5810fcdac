#include "model/constants.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/text.h"
#include "model/extras.h"
#include "model/width.h"

namespace tqlint {
namespace {

/// Strings are stored as their number n, then n + 1 offsets, all int32, then the text.
void check_strings(const Bytes& data, size_t count) {
  const size_t words = data.size() / sizeof(int32_t);
  const auto word = [&](size_t index) {
    uint32_t value = 0;
    std::memcpy(&value, data.data() + index * sizeof(value), sizeof(value));
    return size_t{value};
  };
  if (words == 0 || word(0) < count || (word(0) > 0 && word(0) + 2 > words)) {
    fail("does not hold the {} that its shape needs", counted(count, "string"));
  }
  for (size_t index = 1; index <= word(0); ++index) {
    if (word(index) > word(index + 1) || word(index + 1) > data.size()) {
      fail("has a string that lies outside its data");
    }
  }
}

bool distinct_and_below(std::vector<int> values, size_t limit) {
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) == values.end() &&
         (values.empty() || (values.front() >= 0 && std::cmp_less(values.back(), limit)));
}

/// The size of each dimension of a sparse tensor: those that count blocks, then those within a block.
Shape blocked_shape(const Shape& shape, const Sparsity& sparsity) {
  const size_t rank = shape.size() + sparsity.block_map.size();
  if (sparsity.levels.size() != rank || sparsity.traversal_order.size() != rank ||
      !distinct_and_below(sparsity.traversal_order, rank) ||
      !distinct_and_below(sparsity.block_map, shape.size())) {
    fail("is sparse, with dimensions that do not match its shape {}", to_string(shape));
  }
  Shape sizes = shape;
  for (const int axis : sparsity.block_map) {
    const auto level = std::ranges::find(sparsity.traversal_order, std::ssize(sizes));
    const int block = sparsity.levels[level - sparsity.traversal_order.begin()].dense_size;
    if (block <= 0 || shape[axis] % block != 0) {
      fail("is sparse, with blocks of {} along an axis of {}", block, shape[axis]);
    }
    sizes[axis] /= block;
    sizes.push_back(block);
  }
  return sizes;
}

/// How many positions a level of `size` stores, below the `above` positions of the levels before it.
size_t positions_in(const Sparsity::Level& level, int size, size_t above) {
  if (!level.compressed) {
    if (level.dense_size != size) {
      fail("is sparse, with a dense dimension of {} where its shape has {}", level.dense_size, size);
    }
    return above * size;
  }
  const bool sound =
      level.segments.size() > above && level.segments.front() >= 0 &&
      std::ranges::is_sorted(level.segments) && level.segments[above] <= std::ssize(level.indices) &&
      std::ranges::all_of(level.indices, [&](int index) { return index >= 0 && index < size; });
  // Repeated indices could otherwise multiply, level by level, past any bound.
  if (!sound || std::cmp_greater(level.segments[above], above * size)) {
    fail("is sparse, with segments or indices out of range");
  }
  return level.segments[above];
}

size_t stored_count(const Shape& shape, const Sparsity& sparsity) {
  const Shape sizes = blocked_shape(shape, sparsity);
  size_t count = 1;
  for (size_t level = 0; level < sizes.size(); ++level) {
    count = positions_in(sparsity.levels[level], sizes[sparsity.traversal_order[level]], count);
  }
  return count;
}

}  // namespace

void check_constant(const Tensor& tensor) {
  const std::optional<size_t> dense_count = checked_element_count(tensor.shape);
  if (!dense_count) {
    fail("is a constant of the impossible shape {}", to_string(tensor.shape));
  }
  const Sparsity* sparsity = sparsity_of(tensor);
  const size_t count = sparsity ? stored_count(tensor.shape, *sparsity) : *dense_count;
  if (tensor.type == TensorType::STRING) {
    check_strings(tensor.data, count);
  }
  const size_t bits = element_bits(tensor.type);
  if (bits != 0 && count > tensor.data.size() * 8 / bits) {
    fail("has {}, too few for the {} of {} {}", counted(tensor.data.size(), "byte"),
         counted(count, sparsity ? "stored element" : "element"), name_of(tensor.type),
         to_string(tensor.shape));
  }
}

}  // namespace tqlint
