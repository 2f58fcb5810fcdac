#include "ops/support/sparse.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "model/extras.h"
#include "ops/errors.h"

namespace tqlint {
namespace {

void check(bool condition, const Tensor& tensor, std::string_view flaw) {
  require(condition, "the sparse constant '{}' is malformed: {}", tensor.name, flaw);
}

/// One dimension of the blocked tensor, as it lies in the dense one.
struct Dimension {
  int size = 0;
  size_t stride = 0;
};

/// The level that walks each dimension.
std::vector<const Sparsity::Level*> levels_by_dimension(const Tensor& tensor, const Sparsity& sparsity) {
  const size_t count = tensor.shape.size() + sparsity.block_map.size();
  check(sparsity.levels.size() == count && sparsity.traversal_order.size() == count, tensor,
        "it needs one level for each dimension");
  std::vector<const Sparsity::Level*> levels(count);
  for (size_t i = 0; i < count; ++i) {
    const auto dimension = static_cast<size_t>(sparsity.traversal_order[i]);
    check(dimension < count && levels[dimension] == nullptr, tensor, "its traversal order is no permutation");
    levels[dimension] = &sparsity.levels[i];
  }
  return levels;
}

std::vector<Dimension> dimensions_of(const Tensor& tensor, const Sparsity& sparsity) {
  const std::vector<const Sparsity::Level*> levels = levels_by_dimension(tensor, sparsity);
  const size_t rank = tensor.shape.size();
  std::vector<Dimension> dimensions(rank);
  size_t stride = 1;
  for (size_t axis = rank; axis-- > 0;) {
    dimensions[axis] = {tensor.shape[axis], stride};
    stride *= static_cast<size_t>(tensor.shape[axis]);
  }
  for (const int mapped : sparsity.block_map) {
    const auto axis = static_cast<size_t>(mapped);
    const int block = levels[dimensions.size()]->dense_size;
    check(axis < rank && block > 0 && dimensions[axis].size % block == 0, tensor,
          "its blocks do not fit its shape");
    dimensions.push_back({block, dimensions[axis].stride});
    dimensions[axis].size /= block;
    dimensions[axis].stride *= static_cast<size_t>(block);
  }
  return dimensions;
}

/// Offsets in the dense tensor: one for each position that the levels so far have reached.
using Offsets = std::vector<size_t>;

Offsets descend_dense(const Offsets& above, Dimension dimension) {
  Offsets below;
  for (const size_t offset : above) {
    for (int i = 0; i < dimension.size; ++i) {
      below.push_back(offset + static_cast<size_t>(i) * dimension.stride);
    }
  }
  return below;
}

Offsets descend_compressed(const Tensor& tensor, const Offsets& above, Dimension dimension,
                           const Sparsity::Level& level) {
  const std::vector<int>& segments = level.segments;
  check(segments.size() > above.size() && segments.front() == 0 && std::ranges::is_sorted(segments) &&
            segments.back() <= std::ssize(level.indices),
        tensor, "its segments do not divide up its indices");
  Offsets below;
  for (size_t position = 0; position < above.size(); ++position) {
    for (int i = segments[position]; i < segments[position + 1]; ++i) {
      const int index = level.indices[i];
      check(index >= 0 && index < dimension.size, tensor, "an index is out of range");
      below.push_back(above[position] + static_cast<size_t>(index) * dimension.stride);
    }
  }
  return below;
}

/// Where each stored element belongs.
Offsets offsets_of(const Tensor& tensor, const Sparsity& sparsity, size_t stored) {
  const std::vector<Dimension> dimensions = dimensions_of(tensor, sparsity);
  // Each position of a dense level leads to an element or a segment, so the file's size bounds the work.
  size_t most_positions = stored;
  for (const Sparsity::Level& level : sparsity.levels) {
    most_positions = std::max(most_positions, level.segments.size());
  }
  Offsets offsets = {0};
  for (size_t i = 0; i < sparsity.levels.size(); ++i) {
    const Sparsity::Level& level = sparsity.levels[i];
    const Dimension dimension = dimensions[sparsity.traversal_order[i]];
    if (level.compressed) {
      offsets = descend_compressed(tensor, offsets, dimension, level);
      continue;
    }
    check(level.dense_size == dimension.size, tensor, "a dense level's size is not its dimension's");
    check(offsets.size() * static_cast<size_t>(dimension.size) <= most_positions, tensor,
          "it stores too few elements");
    offsets = descend_dense(offsets, dimension);
  }
  check(offsets.size() <= stored, tensor, "it stores too few elements");
  return offsets;
}

}  // namespace

Value densify(const Tensor& tensor) {
  const Sparsity* sparsity = sparsity_of(tensor);
  require(sparsity != nullptr, "'{}' is not a sparse constant", tensor.name);
  const size_t size = element_size(tensor.type);
  if (size == 0) {
    fail<Unsupported>("'{}' is a sparse constant of type {}", tensor.name, name_of(tensor.type));
  }
  Value dense = make_value(tensor.type, tensor.shape);
  if (dense.count() == 0) {
    return dense;
  }
  const std::byte* next = tensor.data.data();
  for (const size_t offset : offsets_of(tensor, *sparsity, tensor.data.size() / size)) {
    std::copy_n(next, size, dense.data + offset * size);
    next += size;
  }
  return dense;
}

}  // namespace tqlint
