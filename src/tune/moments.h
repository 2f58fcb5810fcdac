#pragma once

#include <span>
#include <vector>

#include "base/parallel.h"
#include "dataset/samples.h"

namespace tqlint {

/// The first two moments of the vectors that a layer's weights multiply: for a convolution, its windows. Only
/// products within blocks of neighbouring columns are kept, so that the cost is linear in the layer's size.
struct Moments {
  Place op;
  Place weights;
  int data = absent;
  bool is_depthwise = false;  ///< Then each block is one channel's taps, and serves that channel alone.
  size_t block = 0;           ///< The columns in each block but perhaps the last.

  size_t rows = 0;
  std::vector<double> sums;                   ///< By column.
  std::vector<std::vector<double>> products;  ///< For each block, a square of sums.
};

/// Of each convolution and dense layer with constant weights, from a bounded number of windows.
std::vector<Moments> moments_of(const Model& model, std::span<const Samples> samples, const Workers& workers);

}  // namespace tqlint
