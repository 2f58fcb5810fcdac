#pragma once

#include <optional>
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

  /// Of one block: what the quantized model's vectors lack of the float model's. All is centred.
  struct Errors {
    double variance = 0;          ///< The mean over the columns of the sum of squares.
    std::vector<float> products;  ///< With a row for each column of the vectors.
    /// The products of the first half of the rows less those of the second, which other samples gave.
    /// Whatever the halves have in common cancels, and chance remains.
    std::vector<float> differences;
  };
  std::vector<Errors> errors;  ///< Empty if the vectors are the float model's.

  size_t width_of(size_t index) const { return std::min(block, sums.size() - (index * block)); }
};

/// With no rows yet, for each convolution and dense layer with constant weights, in the model's order.
std::vector<Moments> layers_of(const Model& model);

/// Appends the windows that one of `sample_count` samples gives to a layer's moments, which are a bounded
/// number in all. The same are taken each time. A layer with groups or a depth multiplier gets none.
void append_windows(const Model& model, const Moments& layer, const Value& input, size_t sample,
                    size_t sample_count, std::vector<float>& rows);

/// Gives a layer with no rows the quantized model's, two or more. `exact` has the float model's.
void set_rows(std::span<const float> rows, std::span<const float> exact, const Workers& workers,
              Moments& layer);

/// Fills these layers' moments from runs of the float model, and drops those that get no rows.
std::vector<Moments> float_moments(const Model& model, std::vector<Moments> layers,
                                   std::span<const Samples> samples, const Workers& workers);

}  // namespace tqlint
