#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "quantize/apply.h"

namespace tqlint {

/// Hashes of what one subgraph computes. Names and tensor indices play no part, since two ways to quantize
/// one model differ in those even where they compute the same.
struct Fingerprint {
  std::vector<size_t> prefixes;  ///< Of the inputs with no operator, with the first, and so on up to all.
  size_t whole = 0;              ///< With the outputs.

  /// By tensor, its number in the order of first use. Within a common prefix, these agree between models.
  std::vector<int> numbers;
};

/// Where constants lie that outlive every fingerprint. Those are known by address, which spares reading them.
using StableConstants = std::set<const std::byte*>;

StableConstants constants_in(const Model& model);

/// One for each subgraph.
std::vector<Fingerprint> fingerprints_of(const Quantized& quantized, const StableConstants& stable);

}  // namespace tqlint
