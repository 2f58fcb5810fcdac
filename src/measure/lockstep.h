#pragma once

#include <vector>

#include "quantize/apply.h"

namespace tqlint {

/// How a float model keeps just ahead of its quantized form, so that the two are compared while their tensors
/// are in the cache, and no run has to be kept whole.
struct Lockstep {
  /// For each operator of the quantized model, how many of the float model's must have run before it does.
  std::vector<size_t> lead;

  /// For each tensor of the float model, its last operator to have run when the quantized model is done with
  /// that tensor; `absent` if it has no partner.
  std::vector<int> kept_until;
};

/// For one subgraph of both models. Their operators may be in any order.
Lockstep lockstep_of(const Model& reference, const Quantized& quantized, int subgraph);

}  // namespace tqlint
