#include "model/sparse.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.h"

namespace tqlint {
namespace {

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
size_t stored_positions(const Sparsity::Level& level, int size, size_t above) {
  if (!level.compressed) {
    if (level.dense_size != size) {
      fail("is sparse, with a dense dimension of {} where its shape has {}", level.dense_size, size);
    }
    return above * size;
  }
  const bool sound =
      level.segments.size() > above && level.segments.front() == 0 &&
      std::ranges::is_sorted(level.segments) && level.segments[above] <= std::ssize(level.indices) &&
      std::ranges::all_of(level.indices, [&](int index) { return index >= 0 && index < size; });
  // Repeated indices could otherwise multiply, level by level, past any bound.
  if (!sound || std::cmp_greater(level.segments[above], above * size)) {
    fail("is sparse, with segments or indices out of range");
  }
  return level.segments[above];
}

/// How far one step along each dimension of the blocked shape moves in the dense tensor.
std::vector<size_t> blocked_strides(const Shape& shape, const Sparsity& sparsity) {
  const Shape sizes = blocked_shape(shape, sparsity);
  std::vector<size_t> strides(shape.size());
  size_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= static_cast<size_t>(shape[axis]);
  }
  for (const int axis : sparsity.block_map) {
    const auto block = static_cast<size_t>(sizes[strides.size()]);
    strides.push_back(strides[axis]);
    strides[axis] *= block;
  }
  return strides;
}

/// From the offsets of the positions above a level, those of its own.
std::vector<size_t> descend(const std::vector<size_t>& above, const Sparsity::Level& level, size_t stride) {
  std::vector<size_t> below;
  for (size_t position = 0; position < above.size(); ++position) {
    const int first = level.compressed ? level.segments[position] : 0;
    const int end = level.compressed ? level.segments[position + 1] : level.dense_size;
    for (int i = first; i < end; ++i) {
      const int index = level.compressed ? level.indices[i] : i;
      below.push_back(above[position] + static_cast<size_t>(index) * stride);
    }
  }
  return below;
}

}  // namespace

size_t checked_stored_count(const Shape& shape, const Sparsity& sparsity) {
  const Shape sizes = blocked_shape(shape, sparsity);
  size_t count = 1;
  for (size_t level = 0; level < sizes.size(); ++level) {
    count = stored_positions(sparsity.levels[level], sizes[sparsity.traversal_order[level]], count);
  }
  return count;
}

Value expand_sparse(const Tensor& tensor) {
  const Sparsity& sparsity = *sparsity_of(tensor);
  Value dense = make_value(tensor.type, tensor.shape);
  if (dense.count() == 0) {
    return dense;
  }
  const std::vector<size_t> strides = blocked_strides(tensor.shape, sparsity);
  std::vector<size_t> offsets = {0};
  for (size_t level = 0; level < sparsity.levels.size(); ++level) {
    offsets = descend(offsets, sparsity.levels[level], strides[sparsity.traversal_order[level]]);
  }
  const size_t size = element_size(tensor.type);
  for (size_t i = 0; i < offsets.size(); ++i) {
    std::copy_n(tensor.data.data() + i * size, size, dense.data + offsets[i] * size);
  }
  return dense;
}

}  // namespace tqlint
