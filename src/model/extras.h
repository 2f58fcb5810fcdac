#pragma once

#include <optional>
#include <vector>

#include "base/bytes.h"
#include "model/model.h"

namespace tqlint {

/// How a sparse constant's stored elements map to positions. A tensor of rank n that is cut into blocks along
/// k of its axes has n + k dimensions here: the n that count blocks, then the k within a block.
struct Sparsity {
  /// Every position of a dense level is stored. A compressed one holds, for the p-th position of the levels
  /// above it, the positions `indices[segments[p]]` up to but not including `indices[segments[p + 1]]`.
  struct Level {
    bool compressed = false;
    int dense_size = 0;
    std::vector<int> segments;
    std::vector<int> indices;

    bool operator==(const Level&) const = default;
  };

  std::vector<int> traversal_order;  ///< The dimension that each level walks, outermost first.
  std::vector<int> block_map;        ///< The tensor's axis for each of the k block dimensions.
  std::vector<Level> levels;

  bool operator==(const Sparsity&) const = default;
};

/// Quantization whose scales and zero points are themselves tensors of the subgraph.
struct TensorScales {
  enum class Kind { blockwise, multi_axis };

  Kind kind = Kind::blockwise;
  int scales = absent;
  int zero_points = absent;  ///< All zero when `absent`.
  int block_size = 0;
  std::vector<int> block_shape;  ///< Blockwise only.
  std::vector<int> axes;         ///< Multi-axis only.

  bool operator==(const TensorScales&) const = default;
};

/// What a variant tensor, such as a tensor list, holds.
struct VariantElement {
  Shape shape;
  TensorType type = TensorType::FLOAT32;
  bool has_rank = false;

  bool operator==(const VariantElement&) const = default;
};

struct TensorExtras {
  std::optional<Sparsity> sparsity;
  std::optional<TensorScales> tensor_scales;
  std::optional<Bytes> custom_quantization;  ///< Opaque; never together with `tensor_scales`.
  std::vector<VariantElement> variant_elements;
};

struct ModelExtras {
  std::vector<Bytes> nameless_metadata;  ///< The format's `metadata_buffer`.
};

/// Null for a dense tensor. A sparse constant's `data` holds only its stored elements.
inline const Sparsity* sparsity_of(const Tensor& tensor) {
  return tensor.extras && tensor.extras->sparsity ? &*tensor.extras->sparsity : nullptr;
}

/// Null unless the tensor's scales are kept in another tensor.
inline const TensorScales* tensor_scales_of(const Tensor& tensor) {
  return tensor.extras && tensor.extras->tensor_scales ? &*tensor.extras->tensor_scales : nullptr;
}

}  // namespace tqlint
