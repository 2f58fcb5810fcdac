#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "ops/kernel.h"
#include "ops/weighted/geometry.h"
#include "ops/weighted/numbers.h"
#include "ops/weighted/pass.h"
#include "ops/weighted/shared_packing.h"
#include "simd/winograd.h"

namespace tqlint {

/// How a layer's operands divide.
struct LayerParts {
  size_t filters = 1;      ///< The weights are so many separate filters, one after another.
  size_t hybrid_rows = 1;  ///< A hybrid layer quantizes so many parts of an item, each over its own range.
};

/// A prepared layer with weights, of any type. Constant weights are packed on the first call, so that a layer
/// that never runs costs nothing, and others on each.
class Layer {
 public:
  /// The memory of one call.
  struct Workspace {
    const std::byte* weights = nullptr;
    const std::byte* bias = nullptr;
    const std::byte* packed = nullptr;  ///< Only if they are not constant.
    std::byte* staged = nullptr;
    int16_t* hybrid_input = nullptr;
    float* hybrid_scales = nullptr;
    float* rounded_input = nullptr;
  };

  /// The output must not be empty.
  Layer(const Node& node, const LayerRules& rules, const Geometry& geometry, LayerParts parts = {});

  /// Of one item of the batch.
  size_t input_bytes() const { return input_count_ * input_size_; }
  size_t output_bytes() const { return output_count_ * output_size_; }

  Workspace start(const Call& call) const;

  /// Computes one item with one of the filters.
  void run(const Workspace& workspace, const std::byte* input, std::byte* output, size_t filter = 0) const;

 private:
  bool is_hybrid() const { return !numbers_.hybrid_scales.empty(); }
  void pack(const std::byte* weights, const std::byte* bias, std::byte* packed, simd::Share share) const;
  using PackWeights = std::function<void(const std::byte* weights, std::byte* packed, simd::Share share)>;
  const std::byte* packed_once(SharedPacking& packing, size_t bytes, const Workspace& workspace,
                               const PackWeights& pack_weights) const;
  const std::byte* packed_for_passes(const Workspace& workspace) const;
  const std::byte* packed_for_winograd(const Workspace& workspace) const;
  void run_passes(const Workspace& workspace, const std::byte* input, std::byte* output, size_t filter) const;

  LayerRules rules_;
  LayerParts parts_;
  LayerNumbers numbers_;
  size_t input_count_;
  size_t output_count_;
  size_t input_size_;  // The bytes of an element.
  size_t output_size_;
  size_t bias_size_ = 0;  // 0 if there is no bias.
  size_t stored_filter_bytes_;
  size_t packed_filter_bytes_ = 0;
  size_t staged_bytes_ = 0;
  std::vector<Pass> passes_;
  std::optional<simd::Winograd> winograd_;  // Tried before the passes.
  bool has_constant_weights_ = false;       // And a constant bias, if any.
  const Tensor* rounded_weights_ = nullptr;
  mutable SharedPacking packing_;
  mutable SharedPacking winograd_packing_;
};

/// The kernel of an operator that applies one filter to each item of its input.
Kernel layer_kernel(const Node& node, const LayerRules& rules, const Geometry& geometry,
                    LayerParts parts = {});

}  // namespace tqlint
