#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "model/model.h"
#include "ops/kernel.h"

namespace tqlint {

/// The kernels of float layers, by all that they were prepared from. Variants of a model that leave its
/// weights alone share these, and so pack the weights once. Weights are known by address, so that model must
/// outlive the cache.
struct KernelCache {
  /// The operator with both kinds of options, its weights and bias, and the shapes of its input, weights and
  /// output.
  using Key = std::tuple<OpCode, std::shared_ptr<const Options>, std::string, const std::byte*,
                         const std::byte*, Shape, Shape, Shape>;

  std::map<Key, Kernel> kernels;
};

}  // namespace tqlint
